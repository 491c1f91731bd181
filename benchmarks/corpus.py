"""A seeded history: Python's documentation as prose, its library as code, and made-up Chinese in a tenth of it."""

import ast
import math
import random
import sysconfig
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from pydoc_data.topics import topics

SESSION_LENGTH = 50
MEDIAN_BYTES, SPREAD = 303, 1.07  # log-normal, with a mean near 535
RARE_WORDS = [f"quokka{letter}fern" for letter in "abcdefghij"]  # each planted in ten messages
RARE_COUNT = 10

Turn = tuple[str, str]  # role and text


def sessions(messages: int) -> Iterator[tuple[str, list[Turn]]]:
    rng = random.Random(1)
    prose, code = _sources()
    planted = dict(zip(rng.sample(range(messages), RARE_COUNT * len(RARE_WORDS)), RARE_WORDS * RARE_COUNT, strict=True))
    vocabulary = chinese_words()
    zipf = list(accumulate(1 / (rank + 2) for rank in range(len(vocabulary))))
    for number in range(messages // SESSION_LENGTH):
        turns = []
        for seq in range(SESSION_LENGTH):
            role = ("user", "assistant", "tool", "assistant")[seq % 4]
            size = min(round(rng.lognormvariate(math.log(MEDIAN_BYTES), SPREAD)) + 1, 16_000)
            if number % 10 == 9:
                words = rng.choices(vocabulary, cum_weights=zipf, k=size // 6 + 1)
                text = "，".join("".join(words[start : start + 6]) for start in range(0, len(words), 6))
            else:
                source = code if role == "tool" else prose
                start = source.find(" ", rng.randrange(len(source) - 20_000)) + 1
                text = source[start : source.find(" ", start + size - 4)]
            rare = planted.get(number * SESSION_LENGTH + seq)
            turns.append((role, f"{text} {rare}" if rare else text))
        yield f"20270101_{number:06}_{rng.getrandbits(24):06x}", turns


@cache
def chinese_words() -> list[str]:
    """Words of one to three characters, commonest first. As in real text, they share a few thousand characters."""
    rng = random.Random(2)
    characters = [bytes((row, cell)).decode("gb2312") for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF)]
    rng.shuffle(characters)
    zipf = list(accumulate(1 / (rank + 20) for rank in range(len(characters))))
    lengths = rng.choices((1, 2, 3), (2, 7, 1), k=12_000)
    return list(dict.fromkeys("".join(rng.choices(characters, cum_weights=zipf, k=length)) for length in lengths))


@cache
def _sources() -> tuple[str, str]:
    modules = [path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]
    documented = (ast.Module, ast.ClassDef, ast.FunctionDef)
    nodes = (node for module in modules for node in ast.walk(ast.parse(module)) if isinstance(node, documented))
    return "\n".join([*topics.values(), *filter(None, map(ast.get_docstring, nodes))]), "\n".join(modules)
