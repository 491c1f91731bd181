import pytest

from lorelog.agent.compaction.summary import tidied
from lorelog.review.reply import merged_body, parse
from refusals import refused
from turns import add, reply, texts, work

DRAFT, ANSWER = reply(add("Builds use bazel.")), reply(add("Builds use make."))
BEFORE = [
    f"Perhaps {DRAFT}. No, that is wrong.\n</think>\n\n",
    f"{DRAFT}</think>",
    f"{DRAFT[:-8]} no </think> ",
    f"Sure.\n<think>{DRAFT}</think>",
    f"<think>{DRAFT}</think><think>{DRAFT}</think>",
    f"```json\n{DRAFT}\n```\nNo.</THINK>\n",
    f"<thinking>{DRAFT}</thinking>",
    f"{DRAFT}</seed:think>",
    f"[THINK]{DRAFT}[/THINK]",
    f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>",
]


def test_a_draft_in_the_reasoning_is_not_learned(store):
    store.session("s1").end_turn(work())
    store.reviews.run(lambda _: BEFORE[0] + ANSWER)
    assert texts(store) == ["Builds use make."]


@pytest.mark.parametrize("reasoning", BEFORE)
def test_only_the_answer_counts(reasoning):
    assert parse(reasoning + ANSWER) == parse(ANSWER)
    assert merged_body(reasoning + "Run `make`.") == tidied(reasoning + "Run `make`.", 100) == "Run `make`."


@pytest.mark.parametrize("answer", [f"{DRAFT}</think>", f"<think>{DRAFT}", f"[THINK]{DRAFT}"])
def test_reasoning_alone_is_no_answer(answer):
    with refused("bad-reply"):
        parse(answer)


@pytest.mark.parametrize("reasoning", ["", BEFORE[0]])
@pytest.mark.parametrize(
    "text", ["Cut at `</think>`.", "Cut at the </think> tag.", "Like so:\n```\n<think>\nhm\n</think>\n```\nCut it."]
)
def test_an_answer_may_speak_of_the_tag(reasoning, text):
    assert parse(reasoning + reply(add(text))).memory[0]["content"] == text
    assert merged_body(reasoning + text) == text
