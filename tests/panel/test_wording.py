"""The store's own sentences in Chinese."""

import ast
import pickle
from pathlib import Path

import pytest

import lorelog
import lorelog_eventlog
from lorelog.agent.doctor import HOSTS, lint
from lorelog.panel.wording import Wording, translations
from lorelog_eventlog.error import Error, phrase

CHINESE = Wording("zh-Hans")
NODES = [
    node
    for package in (lorelog, lorelog_eventlog)
    for file in Path(package.__file__).parent.rglob("*.py")
    if "phrase" in (source := file.read_text(encoding="utf-8"))
    for node in ast.walk(ast.parse(source))
]


def test_every_phrase_has_its_chinese_with_no_other_fields():
    calls = [node for node in NODES if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "phrase"]
    written = [call for call in calls if isinstance(call.args[0], ast.Constant) and all(k.arg for k in call.keywords)]
    assert len(written) > 40
    for call in written:
        assert translations()[call.args[0].value].format(**{keyword.arg: 1 for keyword in call.keywords})


@pytest.mark.parametrize(
    "text",
    [
        b"\xff",
        b"No frontmatter",
        b"---\nname: a",
        b"\n---\nname: Other Name\n---\n",
        b"\xef\xbb\xbf--- \nname: a\ndescription: Use # when\nmetadata: 1\nuser-invocable: maybe\n---\n",
        b"---\nname:\ndescription: [1]\n---\n",
        b"---\nname: a\ndescription: Use: when\n---\n",
        b"---\nname: " + b"a" * 70 + b"\ndescription: " + b"word " * 400 + b"\n---\n",
    ],
    ids=lambda text: repr(text[:30]),
)
def test_the_doctors_findings_are_translated(text):
    findings = [finding for host in HOSTS for finding in lint(text, "a/SKILL.md", host)]
    sentences = [sentence for finding in findings for sentence in (finding.message, finding.hint)]
    assert findings and [sentence for sentence in sentences if CHINESE.said(sentence) == sentence] == []


def test_a_persons_words_in_a_refusal_stay_as_they_are(store):
    store.lessons.add("Remove it.", prevention="One.")
    with pytest.raises(Error) as refusal:
        store.lessons.add("Remove it.", prevention="Two.")
    assert "教训" in (said := CHINESE.particulars(refusal.value)) and "已使用标题 'Remove it.'" in said


def test_an_error_holds_plain_text_and_can_be_pickled():
    error = pickle.loads(pickle.dumps(Error("not-found", phrase("There is no skill {name!r}.", name="{a}"))))
    assert type(error.message) is str and error.message == "There is no skill '{a}'."
    assert CHINESE.particulars(error) == "没有名为 '{a}' 的技能。"
