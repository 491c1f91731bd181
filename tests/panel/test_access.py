"""Who the panel answers."""

import http.client
import json
import signal
import subprocess
import sys

import httpx
import pytest

from lorelog.panel.app import ACTIONS, STATIC, VIEWS
from lorelog.panel.guard import MAX_BODY
from lorelog.panel.server import Panel
from refusals import refused

ENTRY = {"text": "Written from elsewhere."}


def test_every_route_needs_the_token_and_a_loopback_host(store, panel, client):
    store.memory.add("A private note.")
    root = f"http://127.0.0.1:{panel.port}"
    routes = [("GET", path) for path in (*VIEWS, *STATIC, "pulse")] + [("POST", path) for path in ACTIONS]
    for method, path in routes:
        answers = [client.request(method, f"{root}/{start}{path}", json=ENTRY) for start in ("", "/", "x" * 32 + "/")]
        for host in ("example.test", f"127.0.0.1.example.test:{panel.port}", "localhost@example.test"):
            answers.append(client.request(method, path, json=ENTRY, headers={"Host": host, "Origin": f"http://{host}"}))
        assert {answer.status_code for answer in answers} == {403}, path
        assert not any("private" in answer.text for answer in answers)
    assert len(list(store.log())) == 1


def test_a_write_needs_the_panels_own_origin_and_json(store, panel, client):
    for origin in ("http://example.test", "null", f"http://127.0.0.1:{panel.port + 1}", ""):
        assert client.post("save-entry", json=ENTRY, headers={"Origin": origin}).status_code == 403
        assert client.get("memory", headers={"Origin": origin}).status_code == 403
    assert httpx.post(f"{panel.link}save-entry", json=ENTRY, trust_env=False).status_code == 403
    for kind in ("text/plain", "application/x-www-form-urlencoded"):
        assert client.post("save-entry", content=json.dumps(ENTRY), headers={"Content-Type": kind}).status_code == 415
    assert client.get("save-entry", params=ENTRY).status_code == 405
    assert not store.home.exists()
    assert client.post("save-entry", json=ENTRY).json()["ok"]


@pytest.mark.parametrize(
    ("header", "status"), [({"Content-Length": MAX_BODY + 1}, 413), ({"Transfer-Encoding": "chunked"}, 411)]
)
def test_a_body_of_no_bound_is_refused_unread(panel, client, header, status):
    connection = http.client.HTTPConnection("127.0.0.1", panel.port, timeout=10)
    headers = {"Origin": client.headers["Origin"], "Content-Type": "application/json", **header}
    connection.request("POST", f"{client.base_url.path}save-entry", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b'{"text": 1}', b'{"id": null}', b"\xff", b"[" * 100_000], ids=len)
def test_a_malformed_form_is_explained(store, client, body):
    for action in ACTIONS:
        answer = client.post(action, content=body, headers={"Content-Type": "application/json"})
        assert answer.status_code == 400 and answer.json()["detail"]
    assert not store.home.exists()


def test_the_link_for_a_browsers_command_line_works_once(panel, client):
    link = panel.single_use_link()
    assert str(client.get(link, follow_redirects=True).url) == panel.link
    assert client.get(link).status_code == 403


def test_a_port_that_is_taken_is_named(store, panel):
    with refused("port"):
        Panel(store, panel.port)


def test_the_command_prints_a_working_link_and_stops_when_interrupted(store):
    command = [sys.executable, "-m", "lorelog", "panel", "--store", store.home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().split()[-1]
            assert link.startswith("http://127.0.0.1:") and "Inbox" in httpx.get(link, trust_env=False).text
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
