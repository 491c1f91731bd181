import json
import os
import stat
from pathlib import Path

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lorelog.agent.doctor import HOSTS, default_roots, discovery, examine, examine_defaults, lint
from lorelog.agent.doctor.hosts import host_named
from lorelog.agent.doctor.repair import mend, replace_with_backup
from lorelog.text.skill_text import compose, parse
from lorelog_eventlog.error import Error
from skill_samples import GOOD, SAMPLES, put, sample


def codes(findings):
    return {finding.code: finding.severity for finding in findings}


def seen(report):
    return [(skill.name, codes(skill.findings)) for skill in report.skills]


def test_each_sample_gets_the_verdict_of_dsh():
    def errors(folder):
        return [f.code for f in lint(sample(folder), f"{folder}/SKILL.md", "dsh") if f.severity == "error"]

    assert {folder: errors(folder) for folder in SAMPLES} == {f: [c] if c else [] for f, (_, c) in SAMPLES.items()}


@pytest.mark.parametrize(
    ("folder", "code", "by_host"),  # dsh, hermes, claude-code, codex
    [
        ("colon", "bad-yaml", ["error", "warning", "warning", "warning"]),
        ("open-quote", "bad-yaml", ["error", "warning", "warning", "error"]),
        ("bom-crlf", "bom", [None, None, None, "error"]),
        ("opening-space", "fence-space", ["error", None, None, None]),
        ("word-no", "not-text", [None, "warning", None, None]),
        ("number", "not-text", ["error", "error", "warning", None]),
        ("hash", "comment-cut", ["warning"] * 4),
        ("long", "description-cut", ["warning"] * 4),
        ("empty-description", "no-description", ["error", "warning", "warning", "error"]),
        ("n" * 70, "bad-name", [None, "warning", None, "error"]),
    ],
)
def test_each_host_has_its_own_rules(folder, code, by_host):
    assert [codes(lint(sample(folder), f"{folder}/SKILL.md", host)).get(code) for host in HOSTS] == by_host


@pytest.mark.parametrize(
    ("path", "code", "by_host"),
    [
        ("a/skill.md", "file-name", ["error"] * 4),
        ("x/a/SKILL.md", "too-deep", ["error", None, "error", None]),
        ("x/" * 6 + "a/SKILL.md", "too-deep", ["error", None, "error", "error"]),
        ("a.md", "flat-file", [None, "error", "error", "error"]),
        ("b/SKILL.md", "name-mismatch", ["warning"] * 4),
    ],
)
def test_a_good_file_in_the_wrong_place_is_reported(path, code, by_host):
    assert [codes(lint(compose("a", "d", "b").encode(), path, host)).get(code) for host in HOSTS] == by_host


def test_a_description_is_measured_as_the_host_counts():
    data = f"---\nname: a\ndescription: {'😀' * 251}\n---\n".encode()
    assert [bool(lint(data, "a/SKILL.md", host)) for host in HOSTS] == [True, True, False, False]


def test_frontmatter_past_a_limit_is_neither_judged_nor_repaired():
    data = b"\n---\na: " + b"[" * 50 + b"\n---\n"
    assert codes(lint(data, "a/SKILL.md", "hermes"))["not-examined"] == "warning"
    assert mend(data, [host_named("hermes")]) == (data, set())


def test_only_skills_are_examined_and_the_report_is_json(tmp_path):
    for path in ("a/SKILL.md", "a/references/old/SKILL.md", "a/notes.md", ".hub/b/SKILL.md", "README.md"):
        put(tmp_path, path, GOOD)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    report = examine([tmp_path, tmp_path / "missing"], HOSTS)
    assert seen(report) == [("a", {})] * 4
    assert json.loads(json.dumps(attrs.asdict(report)))["ok"] is True


def test_a_skill_inside_a_skill_counts_only_where_the_host_loads_it(tmp_path):
    put(tmp_path, "a/SKILL.md", GOOD)
    put(tmp_path, "a/examples/b/SKILL.md", GOOD)
    assert seen(examine([tmp_path], ["dsh", "hermes"])) == [("a", {}), ("a", {}), ("b", {})]


def test_one_skill_can_be_named_by_its_folder_or_file(tmp_path):
    path = put(tmp_path, "a/SKILL.md", GOOD)
    put(tmp_path, "a/notes.md", "Notes")
    assert seen(examine([path.parent], ["codex"])) == seen(examine([path], ["codex"])) == [("a", {})]


def test_what_cannot_be_read_is_an_error_and_does_not_hang(tmp_path):
    (tmp_path / "gone").symlink_to(tmp_path / "nowhere")
    (tmp_path / "pipe").mkdir()
    os.mkfifo(tmp_path / "pipe" / "SKILL.md")
    report = examine([tmp_path], ["dsh"], fix=True)
    assert seen(report) == [("gone", {"unreadable": "error"}), ("pipe", {"unreadable": "error"})]


def test_a_root_with_too_many_folders_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_FOLDERS", 2)
    (tmp_path / "a" / "b").mkdir(parents=True)
    with pytest.raises(Error, match="more than 2 folders"):
        examine([tmp_path], ["dsh"])


def test_a_later_skill_is_shadowed_only_by_another_file_that_loads(tmp_path):
    put(tmp_path, "0/colon/SKILL.md", sample("colon"))
    first = put(tmp_path, "1/colon/SKILL.md", GOOD)
    put(tmp_path, "2/colon/SKILL.md", GOOD)
    (tmp_path / "3").symlink_to(tmp_path / "1")
    report = examine(sorted(tmp_path.iterdir()), ["dsh"])
    assert [found for _, found in seen(report)] == [{"bad-yaml": "error"}, {}, {"shadowed": "warning"}]
    assert str(first) in report.skills[2].findings[0].message


def test_default_roots_follow_the_project_and_the_environment(tmp_path):
    (tmp_path / "p" / ".git").mkdir(parents=True)
    put(tmp_path, "hh/config.yaml", "skills:\n  external_dirs: [~/x, '${DSH_HOME}/y', z]\n")
    moved = {"DSH_HOME": "d", "DSH_AGENTS_HOME": "a", "HERMES_HOME": "hh", "CLAUDE_CONFIG_DIR": "c", "CODEX_HOME": "o"}

    def roots(host, project, names):
        environ = {name: str(tmp_path / folder) for name, folder in {"HOME": "h", **names}.items()}
        found = default_roots(host, project, environ)
        return " ".join(str(root).removeprefix(f"{tmp_path}/").removesuffix("/skills") for root in found)

    assert [roots(host, None, {}) for host in HOSTS] == [
        "h/.dsh h/.agents",
        "h/.hermes",
        "h/.claude",
        "h/.codex h/.agents /etc/codex",
    ]
    assert [roots(host, tmp_path / "p" / "s", moved) for host in HOSTS] == [
        "p/.dsh p/.agents d a",
        "hh h/x d/y hh/z",
        "c p/s/.claude p/.claude",
        "p/s/.codex p/s/.agents p/.codex p/.agents o h/.agents /etc/codex",
    ]


def test_each_host_is_asked_only_about_its_own_roots_and_the_extra_ones(tmp_path):
    for path in (".hermes/skills/category/a", ".dsh/skills/b", "store/b"):
        put(tmp_path, f"{path}/SKILL.md", GOOD)
    report = examine_defaults(["dsh", "hermes"], None, {"HOME": str(tmp_path)}, also=[tmp_path / "store"])
    assert [(s.host, s.name, s.findings) for s in report.skills] == [
        ("dsh", "b", ()),
        ("dsh", "b", ()),
        ("hermes", "a", ()),
        ("hermes", "b", ()),
    ]


def test_an_unknown_host_is_refused():
    with pytest.raises(Error, match="no harness called"):
        examine([], ["vim"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("description:  tip: $$ is the pid, \\1 $& ", 'description:  "tip: $$ is the pid, \\\\1 $&" '),
        ("description: Fix bug #4 first", 'description: "Fix bug #4 first"'),
        ("description: #1 tool", 'description: "#1 tool"'),
        ("description: [beta] sync", 'description: "[beta] sync"'),
        ("description: 123", 'description: "123"'),
        ("description: One\r\n  like so: two", 'description: "One like so: two"'),
        ("description: d\r\nwhen: a: b", 'description: d\r\nwhen: "a: b"'),
    ],
)
def test_a_repair_changes_only_the_offending_bytes_and_keeps_the_old_ones(tmp_path, before, after):
    def file(line):
        return f"\ufeff---\r\n# note\r\nname:   a\r\n{line}\r\ntags: [x]  # kept\r\n---\r\nA: b: c\nmixed".encode()

    path = put(tmp_path, "a/SKILL.md", file(before))
    examine([tmp_path], ["dsh"])
    assert path.read_bytes() == file(before)
    report = examine([tmp_path], ["dsh"], fix=True)
    assert (path.read_bytes(), seen(report)) == (file(after), [("a", {})])
    backup = Path(report.repairs[0].backup)
    assert backup.name.startswith(".SKILL.md.bak-")
    assert backup.read_bytes() == file(before)
    assert examine([tmp_path], ["dsh"], fix=True).repairs == ()
    assert set(path.parent.iterdir()) == {path, backup}


def test_fences_are_repaired_once_for_all_hosts(tmp_path):
    path = put(tmp_path, "a/SKILL.md", "\ufeff\n \n" + GOOD.replace("---", "--- "))
    report = examine([tmp_path], HOSTS, fix=True)
    assert path.read_text() == GOOD.replace("NAME", "a")
    assert [repair.codes for repair in report.repairs] == [("blank-start", "bom", "fence-space")]


@pytest.mark.parametrize(
    "lines",
    [
        'description: "never closed',
        "description: a: b\ndescription: c",
        "description: a: b\nuserInvocable: true",
        "description: d\n  disable-model-invocation: true",
        "description: d\nallowed-tools: [Read, Bash",
        "description: d # perhaps a comment",
    ],
)
def test_a_doubtful_repair_leaves_nothing_behind(tmp_path, lines):
    text = f"---\nname: a\n{lines}\n---\n"
    path = put(tmp_path, "a/SKILL.md", text)
    report = examine([tmp_path], ["dsh"], fix=True)
    assert report.skills[0].findings
    assert (report.repairs, path.read_text(), list(path.parent.iterdir())) == ((), text, [path])


def test_a_repair_goes_through_a_link_and_keeps_the_mode_and_every_backup(tmp_path):
    target = put(tmp_path, "dotfiles/colon.md", b"")
    target.chmod(0o640)
    link = tmp_path / "root" / "colon" / "SKILL.md"
    link.parent.mkdir(parents=True)
    link.symlink_to(target)
    for _ in range(2):
        target.write_bytes(sample("colon"))
        assert examine([tmp_path / "root"], ["dsh"], fix=True).ok
    assert link.is_symlink()
    assert [stat.S_IMODE(path.stat().st_mode) for path in target.parent.iterdir()] == [0o640] * 3


def test_a_read_only_file_is_reported_and_left_alone(tmp_path):
    path = put(tmp_path, "colon/SKILL.md", sample("colon"))
    path.chmod(0o444)
    assert seen(examine([tmp_path], ["dsh"], fix=True)) == [("colon", {"bad-yaml": "error", "not-repaired": "warning"})]
    assert list(path.parent.iterdir()) == [path]


def test_a_file_edited_during_its_repair_keeps_the_edit(tmp_path):
    path = put(tmp_path, "SKILL.md", b"edited")
    with pytest.raises(OSError, match="changed"):
        replace_with_backup(path, b"as examined", b"mended")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"edited", [path])


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*"ab:#[]{}'\"\\$*&!|>@`%-?, \t😀", ": ", " #", "no", "1"]), max_size=8).map("".join))
def test_a_repaired_description_is_exactly_what_was_written(value):
    data = f"---\nname: a\ndescription: {value}\n---\nSteps.\n".encode()
    mended, cured = mend(data, [host_named(host) for host in HOSTS])
    if cured:
        assert parse(mended.decode()).frontmatter == {"name": "a", "description": value.strip()}
    else:
        assert mended == data
