import json
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_secrets import fake
from lorelog.decide.signature import error_signature

# Output of real programs, recorded by support/make_errors.py.
RUNS = [json.loads(line) for line in (Path(__file__).parent / "data" / "errors.jsonl").read_bytes().splitlines()]
OUTPUTS = {run["cause"]: run["output"] for run in RUNS if run["output"]}


def test_real_outputs_are_grouped_exactly_by_cause():
    signatures = defaultdict(set)
    for run in RUNS:
        signatures[run["cause"]].add(error_signature(f"Exit code {run['exit_code']}\n{run['output']}"))
    assert {cause: found for cause, found in signatures.items() if len(found) > 1} == {}
    assert len(set.union(*signatures.values())) == len(signatures)


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("python-no-module-a", "No module named 'leftpad'"),
        ("python-chained", "RuntimeError"),
        ("python-group", "bad row"),
        ("gcc-undeclared", "'count' undeclared"),
        ("java-caused-by", "disk full"),
        ("node-fetch", "ECONNREFUSED"),
        ("git-no-upstream", "no tracking information"),
        ("ruff-unused", "imported but unused"),
        ("make-no-tool", "leftpad"),
    ],
)
def test_the_signature_names_the_cause(cause, words):
    assert words in error_signature(OUTPUTS[cause])


@pytest.mark.parametrize(
    "wrap",
    [
        "Exit code 1\n{}".format,
        "Error: Exit code 2\n{}".format,
        "{}\n[exit code: 1]".format,
        lambda output: f"{output.rstrip()} [exit code: 1]",
        "<tool_use_error>{}</tool_use_error>".format,
        "\x1b[31m{}\x1b[0m".format,
        lambda output: "\ufeff" + output.replace("\n", "\r\n"),
    ],
)
def test_what_a_harness_or_terminal_adds_is_ignored(wrap):
    assert [cause for cause, text in OUTPUTS.items() if error_signature(wrap(text)) != error_signature(text)] == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("port 5101 in use", "port 5102 in use"),
        ("timeout after 3012 ms", "timeout after 3 s"),
        ("timed out after 1m30s", "timed out after 450ms"),
        ("2026-01-02T03:04:05Z worker[41]: failed", "2026-11-12T13:14:15.5Z worker[977]: failed"),
        ("Mon Jan  5 03:04:05 UTC 2026 job failed", "Tue Feb 17 13:14:15 UTC 2026 job failed"),
        ("rate limited, request id req_aBcDeF", "rate limited, request id req_ZyXw9"),
        (r"cannot open 'C:\Users\A B\app\a.json'", r"cannot open 'D:\ci\a.json'"),
        ("src/a.ts(3,1): error TS2304: no name 'x'", "web/src/a.ts(40,12): error TS2304: no name 'x'"),
        ("pod web-7d9f8b6c5d-x2k9p not found", "pod web-5c6b7f9d84-qwrtz not found"),
        ("dial tcp db:5432: refused", "dial tcp db:6543: refused"),
        ("dubious ownership in repository at '/a/shop'", "dubious ownership in repository at '/b/api'"),
    ],
)
def test_one_cause_has_one_signature(one, other):
    assert error_signature(one) == error_signature(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("port 5101 in use", "permission denied"),
        ("The requested URL returned error: 404", "The requested URL returned error: 500"),
        ("Request failed with status code 401", "Request failed with status code 403"),
        ("Cannot GET /api/users", "Cannot GET /api/orders"),
        ("python2: command not found", "python3: command not found"),
        ("No matching distribution for a==1.2", "No matching distribution for a==1.3"),
        ("cd: /a/build: No such file or directory", "cd: /a/dist: No such file or directory"),
        ("--- FAIL: TestA (0.1s)\n  a_test.go:3: no\nFAIL", "--- FAIL: TestB (0.1s)\n  a_test.go:3: no\nFAIL"),
        ("failed: " + "word " * 80 + "left", "failed: " + "word " * 80 + "right"),
    ],
)
def test_different_causes_have_different_signatures(one, other):
    assert error_signature(one) != error_signature(other)


def test_secrets_are_removed_even_when_coloured():
    signature = error_signature(f"error: postgres://u:{fake(5)}@db.example/x rejected ghp_\x1b[1m{fake(36)}")
    assert signature == "error: postgres://u:[redacted]@db.example/x rejected [redacted]"


@pytest.mark.parametrize("share_before", [0, 0.5, 1])
def test_the_cause_is_found_anywhere_in_a_long_log(share_before):
    before = int(20_000 * share_before)
    log = "built one part\n" * before + "a.c:1: error: no room\n" + "built one part\n" * (20_000 - before)
    assert error_signature(log) == "a.c: error: no room"


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(), max_size=400) | st.lists(st.sampled_from(list(OUTPUTS.values()))).map("".join))
def test_a_signature_is_one_short_storable_line(text):
    signature = error_signature(text)
    assert 0 < len(signature) <= 240
    assert signature.encode().decode().splitlines() == [signature]


@pytest.mark.parametrize("refusal", ["Pattern occurs {} times in file:", "Edit failed: {} matches for the snippet"])
def test_any_edit_tool_s_refusal_is_one_cause_whatever_it_quotes(refusal):
    quoted = ['return fmt.Errorf("failed")', "raise ValueError: bad", "error: x"]
    assert len({error_signature(f"{refusal.format(count)}\n{code}") for count, code in enumerate(quoted, 2)}) == 1
