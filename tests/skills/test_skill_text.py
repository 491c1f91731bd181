import tempfile
from pathlib import Path

import pytest
import skills_ref
from hypothesis import example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from lorelog.text import frontmatter
from lorelog.text.skill_text import append, check_name, compose, describe, parse, powers, rewrite
from lorelog_eventlog.error import Error

quick = settings(max_examples=100, deadline=None, derandomize=True, database=None)
TRICKY = ["---", ": ", " #", '"', "'", "\\", "\n", "\r", "\t", "\x85", "\u2028", "\ufeff", "\x7f", "😀", "no", " ", "a"]
texts = st.lists(st.sampled_from(TRICKY) | st.characters(codec="utf-8", min_codepoint=1), max_size=12).map("".join)
descriptions = texts.filter(str.split)


def skill(yaml, body="Steps.\n"):
    return f"---\n{yaml}\n---\n{body}"


@pytest.mark.parametrize(
    "name", ["", "Ship Docs", "a--b", "-a", "a\n", "../up", "部署", "café", "x" * 65, "con", "lpt1", "venv"]
)
def test_an_unsafe_name_is_refused_with_a_safe_suggestion(name):
    with pytest.raises(Error) as refusal:
        check_name(name)
    assert refusal.value.code == "bad-name"
    assert refusal.value.data["suggestion"] in refusal.value.hint
    check_name(refusal.value.data["suggestion"])


@quick
@given(st.sampled_from(["ship-docs", "no", "2024", "1e3", "null", "0x1f", "2024-01-01"]), descriptions)
@example("a", "Trim logs: keep a week")
@example("a", "no")
@example("a", "a ----- b\x85c\u2028d 😀 \uffff")
def test_a_composed_skill_reads_back_the_same_in_other_parsers(name, description):
    text = compose(name, description, "One.\n\n---\n\nTwo.")
    expected = {"name": name, "description": " ".join(description.split())}
    assert parse(text).frontmatter == expected
    assert parse(text).body == "One.\n\n---\n\nTwo."
    for version in ("1.1", "1.2"):
        assert YAML(typ="safe", pure=True).load(f"%YAML {version}\n---" + text.split("---")[1]) == expected
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, name)
        folder.mkdir()
        (folder / "SKILL.md").write_bytes(text.encode())
        assert skills_ref.validate(folder) == []
        assert skills_ref.read_properties(folder).description == expected["description"]


@pytest.mark.parametrize(
    ("description", "body", "code"),
    [
        (" \n", "b", "bad-description"),
        ("x" * 501, "b", "bad-description"),
        ("😀" * 251, "b", "bad-description"),
        ("d", "\ud800", "bad-body"),
        ("d", "\n ", "bad-body"),
        ("d", "a\x00b", "bad-body"),
    ],
)
def test_what_a_host_would_drop_or_cut_is_refused(description, body, code):
    with pytest.raises(Error) as refusal:
        compose("a", description, body)
    assert refusal.value.code == code


def test_a_file_reads_the_same_however_it_was_saved():
    clean = skill("name: a\ndescription: >\n  Two\n  lines\nsince: 2024-13-45", "One.\n---\nTwo.\n")
    assert (parse(clean).description, parse(clean).body) == ("Two lines", "One.\n---\nTwo.")
    for saved in ("\ufeff" + clean, clean.replace("\n", "\r\n"), "\n" + clean + "\n\n", clean.rstrip()):
        assert parse(saved) == parse(clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Title", "does not open"),
        ("---\nname: a\n", "closes"),
        (skill("name: a\ndescription: a: b"), "line 3"),
        (skill("name: a\nname: b"), "duplicate"),
        (skill("- a"), "not a mapping"),
        (skill("a: !!int x"), "not valid YAML"),
        (skill("a: !!python/name:os.system x"), "not valid YAML"),
        (skill("a: " + "x" * 40_000), "longer than"),
        (skill("a: " + "[" * 100), "nested"),
        (skill("a: &a [x]\nb: [" + "*a, " * 17 + "]"), "aliases"),
        (skill("a: &a [*a]"), "holds it"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_frontmatter_is_refused_with_its_cause(text, cause):
    with pytest.raises(Error, match=cause) as refusal:
        parse(text)
    assert refusal.value.code == "bad-frontmatter"
    assert describe(text) == ""


@quick
@given(st.sampled_from(["a: {}\n", "a: x{}\n", 'a: "{}"\r\n', "a: x {}\r\n"]), texts)
@example("a: x{}\r\n", ":")
def test_the_quick_reader_agrees_with_the_yaml_parser(line, value):
    def read(comment):
        try:
            return repr(frontmatter.load(frontmatter.Parts("---\n", comment + line.format(value), "---\n", "")))
        except Error:
            return "refused"

    assert read("") == read("# a comment needs the YAML parser\n")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("description:   old  # why", 'description:   "New: text"  # why'),
        ("description: 'old\n  text'", 'description: "New: text"'),
        ("description: old\n  text\n", 'description: "New: text"\n'),
        ("description: >- # why\n  old\n\n  # text\n\n# next", 'description: "New: text" # why\n\n# next'),
        ("description:", 'description: "New: text"'),
        ("description: # none", 'description: "New: text" # none'),
        ("title: &t old\ndescription: *t", 'title: &t old\ndescription: "New: text"'),
    ],
)
def test_a_new_description_leaves_every_other_byte(before, after, newline):
    def file(line):
        return "\ufeff" + skill(f"# 😀\nname: a\n{line}\ndisable-model-invocation:  yes").replace("\n", newline)

    assert rewrite(file(before), description="New: text") == file(after)


@pytest.mark.parametrize("line", ['description: "a \\ud83d\\ude00"', "description:\ta\t😀\t\n\t"])
def test_json_escapes_and_tabs_read_as_hosts_read_them(line):
    assert describe(skill(line)) == "a 😀"


def test_a_missing_description_is_added():
    assert rewrite(skill("name: a"), description="Do it") == skill('name: a\ndescription: "Do it"')


def test_a_description_that_another_key_shares_is_not_changed():
    with pytest.raises(Error, match="other keys"):
        rewrite(skill("description: &d old\ntitle: *d"), description="new")


def test_a_new_body_keeps_the_frontmatter_and_line_endings():
    assert rewrite("---\r\na:  b # c\r\n---\r\n\r\nOld", body="1\n2") == "---\r\na:  b # c\r\n---\r\n\r\n1\r\n2\r\n"
    assert rewrite("---\na: b\n---", body="1") == "---\na: b\n---\n\n1\n"


def test_rewriting_with_the_same_words_changes_nothing():
    text = skill("name: a\ndescription: >\n  " + "long " * 200, "\n\nSteps.  \n\n")
    assert rewrite(text, description=parse(text).description, body=parse(text).body) == text


@pytest.mark.parametrize("ending", ["", "\r\n", "\r\n\r\n"])
def test_an_addition_follows_one_blank_line(ending):
    assert append("---\r\n---\r\nOne" + ending, "Two\nThree") == "---\r\n---\r\nOne\r\n\r\nTwo\r\nThree\r\n"


@pytest.mark.parametrize(
    "body", ["Now: !`date`", "x!`date`", "!`\ndate\n`", "```!\ndate\n```", "!$ARGUMENTS`date`", "``$0`!\ndate\n```"]
)
def test_every_form_of_inline_shell_is_a_power(body):
    assert powers(compose("a", "d", body)) == {"runs inline shell: date"}


@pytest.mark.parametrize(
    "yaml", ["allowed-tools: Bash", '"allowed\\x2dtools": [Bash]', "{hooks: {Stop: x}}", "a: b: c\nhooks: {Stop: x}"]
)
def test_tools_and_hooks_are_powers_however_they_are_spelled(yaml):
    assert len(powers(skill(yaml))) == 1


def test_only_a_new_or_changed_power_counts_as_new():
    command = "echo " + "x" * 200
    old = skill("description: d\nallowed-tools: Read", f"!`{command}`")
    assert powers(append(rewrite(old, description="e"), "More.")) == powers(old)
    assert powers(rewrite(old, body=f"!`{command}; date`")) - powers(old)
    assert powers(old.replace("Read", "Read Bash")) - powers(old)


def test_ordinary_text_has_no_powers():
    assert powers(compose("a", "About hooks", "Done! Run `make`.\nallowed-tools: Bash\n```sh\n! grep x\n```")) == set()
