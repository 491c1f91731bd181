"""The doctor's verdicts, and composed skills, against the real loaders of DSH and Hermes."""

import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest

from lorelog.agent.doctor import examine
from lorelog.text.skill_text import compose
from skill_samples import put, put_samples

pytestmark = pytest.mark.peer
PEERS = Path(__file__).parents[2] / ".peers"
DESCRIPTIONS = ["Trim logs: keep a week", "Fix bug #4 first", "[beta] sync", "no", "a --- b 😀", 'x\x85"y"\u2028\\z']
TRICKY = [*"\"'\\\n\t\x1b\x7f\x85\x92\u2028\uffff😀部[{*!%@`", "---", ": ", " #", "no", "1"]
DESCRIPTIONS += ["".join(random.Random(seed).choices(TRICKY, k=6)) + "." for seed in range(200)]

HERMES = """
import json
from tools.skills_tool import _find_all_skills
print(json.dumps({skill["name"]: str(skill["description"]) for skill in _find_all_skills()}))
"""

# DSH shows its catalogue only to the model, so a scripted one on loopback keeps the request and declines it.
DSH = """
import json, os, threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from deepseek_harness import DeepSeekHarness

requests = []

class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_error(400)

server = HTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
rows = ["session-telemetry-otel", "session-log-deepseek", "plugin-package-inventory-deepseek", "tool-web"]
with open("offline.json", "w") as patch:
    json.dump([{"id": row, "disabled": True} for row in rows], patch)
with DeepSeekHarness(
    dsh_home=os.environ["DSH_HOME"],
    patches=(os.path.abspath("offline.json"),),
    base_url=f"http://127.0.0.1:{server.server_port}",
    api_key="unused",
    initialize_timeout_seconds=120,
) as harness:
    harness.run("Hello")
print(json.dumps([part.get("text", "") for request in requests for m in request["messages"] for part in m["content"]]))
"""


def listed_by(host, home):
    environ = {
        "PATH": os.environ["PATH"],
        "DSH_TELEMETRY_DISABLED": "1",
        **dict.fromkeys(["HOME", "TMPDIR", "DSH_HOME", "HERMES_HOME"], str(home)),
    }
    script = {"dsh": DSH, "hermes": HERMES}[host]
    command = [PEERS / host / "bin" / "python", "-c", script]
    done = subprocess.run(command, cwd=home, env=environ, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout.splitlines()[-1])
    if host == "hermes":
        return answer
    catalogue = next(text for text in answer if "<available_skills>" in text)
    return dict(re.findall(r"^- `([^`]+)`: ?(.*)$", catalogue, re.MULTILINE))


@pytest.mark.parametrize("host", ["dsh", "hermes"])
def test_the_doctor_says_which_skills_the_real_host_loads_before_and_after_repair(host, tmp_path):
    root = tmp_path / "skills"
    put_samples(root)
    composed = {f"composed-{number}": description for number, description in enumerate(DESCRIPTIONS)}
    for name, description in composed.items():
        put(root, f"{name}/SKILL.md", compose(name, description, "Steps."))

    for fix in (False, True):
        report = examine([root], [host], fix=fix)
        listed = listed_by(host, tmp_path)
        verdicts = {skill.name[:64]: skill.loads for skill in report.skills}
        assert verdicts == {name: name in {name[:64] for name in listed} for name in verdicts}
        assert {name: listed[name] for name in composed} == {n: " ".join(d.split()) for n, d in composed.items()}
    assert (listed["colon"], listed["hash"]) == ("Trim logs: keep a week", "Fix bug #4 first")
