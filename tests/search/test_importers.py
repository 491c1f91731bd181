"""Histories in the JSON Lines formats. Claude Code's and Codex's records follow their published shapes."""

import json

import pytest
import zstandard

from lorelog.adapters.claude_code import history as claude_code
from lorelog.adapters.codex import history as codex
from lorelog.adapters.dsh import history as dsh
from lorelog.importers import recorder
from lorelog.store import writer_of
from refusals import refused
from talk import places, transcript

TIME = "2026-11-02T09:30:00.000Z"
TURN = [("user", "Why does 部署 fail?"), ("tool", "command: make site\nNo rule"), ("assistant", "A typo.")]


def claude_records(session="s1", turn=0):
    def line(number, kind, content, **more):
        about = {"sessionId": session, "uuid": f"{turn}-{number}", "timestamp": TIME, "cwd": "/nowhere"}
        return {"type": kind, "message": {"role": kind, "content": content}, **about, **more}

    return [
        {"type": "file-history-snapshot", "snapshot": {}},
        line(0, "user", "Caveat: local commands follow.", isMeta=True),
        line(1, "user", "<system-reminder>Be brief.</system-reminder>\nWhy does 部署 fail?"),
        line(2, "assistant", [{"type": "thinking", "thinking": "Hmm."}]),
        line(
            3, "assistant", [{"type": "tool_use", "id": f"t{turn}", "name": "Bash", "input": {"command": "make site"}}]
        ),
        line(4, "user", [{"type": "tool_result", "tool_use_id": f"t{turn}", "content": "No rule", "is_error": True}]),
        line(5, "assistant", [{"type": "text", "text": "A typo."}]),
    ]


def codex_records(session="s1", turn=0):
    def item(kind, **payload):
        return {"timestamp": TIME, "type": "response_item", "payload": {"type": kind, **payload}}

    def message(role, text):
        return item("message", role=role, content=[{"type": "input_text", "text": text}])

    opening = [{"timestamp": TIME, "type": "session_meta", "payload": {"id": session, "cwd": "/nowhere"}}]
    return opening * (turn == 0) + [
        message("developer", "Sandbox rules."),
        message("user", "<environment_context>bash</environment_context>"),
        message("user", "Why does 部署 fail?"),
        {"timestamp": TIME, "type": "event_msg", "payload": {"type": "user_message", "message": "Why does 部署 fail?"}},
        item("function_call", name="shell", call_id=f"t{turn}", arguments='{"command": ["make", "site"]}'),
        item("function_call_output", call_id=f"t{turn}", output="No rule"),
        message("assistant", "A typo."),
    ]


def dsh_records(session="s1", turn=0):
    def text(words):
        return [{"type": "text", "text": words}]

    events = [
        ("turn/start", {}),
        ("user/message", {"source": {"kind": "plugin"}, "content": text("Be brief.")}),
        ("user/message", {"source": {"kind": "user"}, "content": text("Why does 部署 fail?")}),
        ("tool/call", {"callId": f"t{turn}", "name": "bash", "arguments": '{"command": "make site"}'}),
        ("tool/result", {"message": {"toolCallId": f"t{turn}", "content": text("No rule")}}),
        ("assistant/message", {"message": {"content": text("A typo.")}}),
    ]
    return [{"type": "session", "id": session, "cwd": "/nowhere"}] * (turn == 0) + [
        {"type": kind, "seq": turn * 10 + seq, "time": 1_793_611_800_000, "data": data}
        for seq, (kind, data) in enumerate(events)
    ]


class History:
    def __init__(self, importer, records, name, folder):
        self.importer, self.records, self.home, self.file = importer, records, folder, folder / name
        self.file.parent.mkdir(parents=True)

    def turn(self, number=0):
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in self.records(turn=number)).encode()

    def append(self, data):
        with open(self.file, "ab") as file:
            file.write(zstandard.compress(data) if self.file.suffix == ".zstd" else data)

    def into(self, store, *progress):
        return self.importer.import_history(writer_of(store), self.home, *progress)


FORMATS = {
    "claude-code": (claude_code, claude_records, "projects/-nowhere/s1.jsonl"),
    "codex": (codex, codex_records, "sessions/2026/11/02/rollout-s1.jsonl"),
    "dsh": (dsh, dsh_records, "sessions/nowhere/s1/session.v1.jsonl.zstd"),
}


@pytest.fixture(params=FORMATS)
def history(request, tmp_path):
    return History(*FORMATS[request.param], tmp_path / request.param)


def test_what_was_said_comes_in_without_the_harnesss_own_words(store, history, cli):
    history.append(history.turn())
    before = history.file.read_bytes()
    assert "1 session, 3 messages" in cli("import", history.home.name, history.home)
    assert transcript(store, "s1") == TURN and places(store, "部署") == [("s1", 0)]
    assert store.transcripts.read("s1")[0].time.isoformat() == "2026-11-02T09:30:00+00:00"
    assert "nothing new" in cli("import", history.home.name, history.file)
    assert history.file.read_bytes() == before


@pytest.mark.parametrize("cut", [1, 20, 300])
def test_a_cut_last_line_is_taken_once_it_is_whole(store, history, cut):
    history.append(history.turn() + history.turn(1)[:-cut])
    report = history.into(store)
    assert cut == 1 or "cut short" in report.skipped[0]
    history.append(history.turn(1)[-cut:] + history.turn(2))
    assert not history.into(store).skipped and transcript(store, "s1") == TURN * 3


def test_a_cut_zstd_frame_keeps_the_frames_before_it(store, tmp_path):
    history = History(*FORMATS["dsh"], tmp_path / "dsh")
    history.append(history.turn())
    history.append(history.turn(1))
    whole = history.file.read_bytes()
    history.file.write_bytes(whole[:-30])
    history.into(store)
    assert transcript(store, "s1") == TURN
    history.file.write_bytes(whole)
    history.into(store)
    assert transcript(store, "s1") == TURN * 2


def imported(store, tmp_path, harness, records):
    history = History(*FORMATS[harness], tmp_path / harness)
    history.append("".join(json.dumps(record) + "\n" for record in records).encode())
    assert history.into(store).skipped == []
    return [(said.role, said.tool or said.text) for said in store.transcripts.read("s1")]


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "sessionId": "s1", "content": content}


def line(role, content, **more):
    return {"type": role, "sessionId": "s1", "message": {"content": content}, **more}


def test_older_claude_code_keeps_a_prompt_typed_mid_turn_only_in_its_queue(store, tmp_path):
    attached = {"type": "attachment", "sessionId": "s1", "attachment": {"type": "queued_command", "prompt": "Twice"}}
    records = [
        *(queue("enqueue", "Begin"), queue("dequeue"), line("user", "Begin")),
        line("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {}}]),
        *(queue("enqueue", "<task-notification>done"), queue("enqueue", "Use pnpm"), queue("remove"), queue("remove")),
        line("user", [{"type": "tool_result", "tool_use_id": "t", "content": "ok"}]),
        *(queue("enqueue", "Twice"), queue("remove"), attached),
        *(queue("enqueue", "Taken back"), queue("popAll", "Taken back")),
        line("assistant", "") | {"message": {"model": "<synthetic>", "content": "No response requested."}},
    ]
    expected = [("user", "Begin"), ("user", "Use pnpm"), ("tool", "Bash"), ("user", "Twice")]
    assert imported(store, tmp_path, "claude-code", records) == expected


@pytest.mark.parametrize(("tool", "spoken"), [("Edit", [("user", "Use tabs.")]), ("mcp__web__fetch", [])])
def test_a_refusals_words_are_the_users_unless_a_server_may_have_written_them(store, tmp_path, tool, spoken):
    refusal = "The user doesn't want to proceed with this tool use. To tell you how, the user said:\nUse tabs."
    records = [
        line("assistant", [{"type": "tool_use", "id": "t", "name": tool, "input": {}}]),
        line("user", [{"type": "tool_result", "tool_use_id": "t", "content": refusal, "is_error": True}]),
    ]
    assert imported(store, tmp_path, "claude-code", records) == [("tool", tool), *spoken]


def test_codexs_warnings_are_not_the_users_but_the_answers_to_its_questions_are(store, tmp_path):
    labels = {"content_item_kinds": ["model_switch.warning", "user.text"]}
    answers = json.dumps({"answers": {"port": {"answers": ["Always 8443"]}}})
    items = [
        {"type": "message", "role": "user", "content": "Warning: apply_patch was requested via exec_command."},
        {"type": "message", "role": "user", "content": ["Careful!", "Warning: I like tabs"]}
        | {"internal_chat_message_metadata_passthrough": labels},
        {"type": "function_call", "name": "request_user_input", "call_id": "q", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "q", "output": answers},
        {"type": "agent_message", "author": "/root/worker", "content": [{"type": "input_text", "text": "Checked."}]},
    ]
    records = [codex_records()[0], *({"type": "response_item", "payload": item} for item in items)]
    assert imported(store, tmp_path, "codex", records) == [
        ("user", "Warning: I like tabs"),
        ("tool", "request_user_input"),
        ("user", "Always 8443"),
        ("assistant", "Checked."),
    ]


def test_a_codex_fork_without_turn_ids_begins_after_the_pause_that_follows_its_copy(store, tmp_path):
    own = [record | {"timestamp": "2026-11-02T09:30:05Z"} for record in codex_records(turn=1)]
    records = [codex_records()[0], *codex_records("parent"), *own]
    assert [role for role, _ in imported(store, tmp_path, "codex", records)] == ["user", "tool", "assistant"]


def test_unknown_and_broken_records_are_reported_and_passed_over(store, history):
    history.append(history.turn() + b'{"type": "hologram"}\n[1]\n{"type": \xff}\n' + history.turn(1))
    skipped = " ".join(history.into(store).skipped)
    assert "unknown type 'hologram'" in skipped and skipped.count("not a valid record") == 2
    assert transcript(store, "s1") == TURN * 2


def test_a_bom_crlf_and_blank_lines_change_nothing(store, history):
    history.append(b"\xef\xbb\xbf" + history.turn().replace(b"\n", b"\r\n\r\n"))
    assert not history.into(store).skipped
    history.append(history.turn(1))
    assert not history.into(store).skipped and transcript(store, "s1") == TURN * 2


def test_an_import_that_was_cut_off_resumes(store, history, monkeypatch):
    def interrupt(done, total):
        raise KeyboardInterrupt

    monkeypatch.setattr(recorder, "BATCH_MESSAGES", 5)
    history.append(b"".join(map(history.turn, range(6))))
    with pytest.raises(KeyboardInterrupt):
        history.into(store, interrupt)
    assert len(transcript(store, "s1")) == 5
    assert history.into(store).counts["messages"] == 13 and transcript(store, "s1") == TURN * 6


def test_a_forgotten_session_and_an_erased_text_do_not_come_back(store, history):
    store.memory.add("It was A typo.")
    store.erase("A typo.")
    history.append(history.turn())
    history.into(store)
    assert transcript(store, "s1") == [*TURN[:2], ("assistant", "[erased]")]
    store.transcripts.forget("s1")
    history.append(history.turn(1))
    assert "forgotten" in history.into(store).skipped[0] and not store.transcripts.sessions()


def test_a_file_of_another_kind_is_refused(store, history):
    history.append(b"name,value\na,1\n")
    with refused("bad-format"):
        history.importer.import_history(writer_of(store), history.file)
    assert "holds no" in history.into(store).skipped[0]
