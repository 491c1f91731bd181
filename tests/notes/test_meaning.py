import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

import lorelog
from lorelog.meaning.models import unit

HUB_CACHE = os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")  # before HOME is replaced
MINILM = "Xenova/all-MiniLM-L6-v2"
TOPICS = [("car", "automobile"), ("doctor", "physician"), *((w,) for w in ("train", "dough", "compiler", "rates"))]
CAR, ASK = "The car is parked on level three.", "Where is my automobile?"


def vector(text):
    """The scripted model knows a few synonyms, and takes any other text to be unlike the rest."""
    topic = next((words[0] for words in TOPICS if any(word in text for word in words)), text)
    return np.random.default_rng(list(topic.encode())).normal(size=256).tolist()


@pytest.fixture
def endpoint(configure):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            server.heard.append((self.headers["Authorization"], texts))
            server.meanwhile(texts)
            data = [{"index": index, "embedding": vector(text)} for index, text in enumerate(texts)]
            self.send_response(server.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.status, server.meanwhile = [], 200, lambda texts: None
        server.config = f'[meaning]\nmodel = "scripted"\nbase_url = "http://127.0.0.1:{server.server_port}/v1"\n'
        configure(server.config)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def on_disk(store, text):
    row = np.array(vector(text), dtype=np.float32)
    return any(unit(row[None]).tobytes()[:64] in path.read_bytes() for path in store.home.glob("vectors.db*"))


def test_words_serve_until_a_job_of_its_own_has_made_the_vectors(store, endpoint):
    store.notes.add(CAR)
    assert store.notes.search(ASK) == [] and store.notes.search("parked")
    deadline = time.monotonic() + 60
    while not store.notes.search(ASK) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert CAR in store.session("s").context(ASK)
    assert store.session("t").context("Rename this variable.") == ""


def test_it_keeps_to_the_project_and_to_what_is_live(store, endpoint, shop, blog, clock):
    store.notes.add(CAR, project=shop, expires="1d")
    store.notes.add("The doctor is in on Mondays.")
    store.lessons.add(title="Range", mistake="Drove the car too far", prevention="Charge first")
    assert (store.embed(), store.embed()) == (3, 0)
    assert store.notes.search(ASK, project=shop) and not store.notes.search(ASK, project=blog)
    assert "Charge first" in store.session("s", blog).context(ASK)
    clock.wait(2)
    store.notes.remove("doctor")
    store.embed()
    assert store.notes.search(ASK) == store.notes.search("physician") == []


def test_erasure_reaches_the_vectors_even_with_the_setting_off(store, endpoint, configure):
    store.notes.add(CAR)
    store.embed()
    assert on_disk(store, CAR)
    configure("")
    store.erase("The car is parked")
    assert not on_disk(store, CAR) and store.verify().ok


def test_a_text_erased_while_the_model_works_gets_no_vector(store, endpoint):
    store.notes.add(CAR)
    endpoint.meanwhile = lambda texts: CAR in texts and store.erase("The car is parked")
    store.embed()
    assert not on_disk(store, CAR)


def test_verify_finds_damage_and_rebuild_mends_it(store, endpoint, cli):
    store.notes.add(CAR)
    assert "1 vector" in cli("embed")
    store.close()
    (store.home / "vectors.db").write_bytes(b"junk" * 2000)
    assert store.notes.search("parked")
    assert "vectors.db" in cli("verify", code=1)
    store.close()
    cli("rebuild")
    assert store.verify().ok and store.notes.search(ASK)


def test_only_the_key_named_for_it_is_sent_and_no_secret(store, endpoint, configure, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("MINE", "for-mine")
    store.notes.add(CAR)
    store.embed()
    store.notes.search("Log in with password=hunter2hunter2")
    assert (
        "for-" not in str(endpoint.heard) and "Log in" in str(endpoint.heard) and "hunter2" not in str(endpoint.heard)
    )
    configure(endpoint.config + 'api_key_env = "MINE"')
    store.notes.search(ASK)
    assert endpoint.heard[-1][0] == "Bearer for-mine"


def test_a_request_in_an_ignored_project_is_not_sent(store, endpoint, shop):
    store.notes.add(CAR)
    store.embed()
    store.projects.ignore(shop)
    assert CAR in store.session("s", shop).context("Where is the car parked?")
    assert "Where" not in str(endpoint.heard)


def test_a_failing_endpoint_is_left_alone_and_reported(store, endpoint, cli):
    store.notes.add(CAR)
    store.embed()
    endpoint.status, endpoint.heard = 500, []
    assert store.notes.search("parked") and store.notes.search("level three") and len(endpoint.heard) == 1
    assert "lorelog embed" in cli("status") and "[meaning]" in cli("embed", code=1)
    endpoint.status = 200
    store.embed()
    assert store.notes.search(ASK) and "lorelog embed" not in cli("status")


def test_a_folder_without_a_model_is_named(store, configure, tmp_path):
    configure(f"[meaning]\nmodel = '{tmp_path}'")
    with pytest.raises(lorelog.Error, match=tmp_path.name):
        store.embed()


@pytest.mark.peer
def test_a_real_model_by_hub_name_and_by_folder_serves_the_hook(store, configure, monkeypatch):
    monkeypatch.setenv("HF_HOME", HUB_CACHE)
    from huggingface_hub import hf_hub_download

    store.notes.add(CAR)
    store.notes.add("Invoices go out on the first of the month. " * 100)
    for model in (MINILM, Path(hf_hub_download(MINILM, "tokenizer.json")).parent):
        configure(f"[meaning]\nmodel = '{model}'")
        assert store.embed() == 2
        assert store.notes.search(ASK)[0].text == CAR
        assert store.session("").context("Rename this variable.") == ""
        payload = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": str(model), "prompt": ASK})
        command = [sys.executable, "-m", "lorelog.adapters.hook", "claude-code", "--store", store.home]
        done = subprocess.run(command, input=payload, capture_output=True, text=True, check=True)
        assert CAR in done.stdout and not done.stderr
