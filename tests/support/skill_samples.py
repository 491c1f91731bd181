"""Skill files, good and bad, that the doctor's rules and the real hosts are both tried on."""


def _file(lines, name="NAME"):
    return f"---\nname: {name}\n{lines}\n---\nSteps.\n"


def _described(value):
    return _file(f"description: {value}")


GOOD = _described("Does a thing")

# folder: (text, the code of DSH's error or None); NAME stands for the folder
SAMPLES = {
    "plain": (GOOD, None),
    "bom-crlf": ("\ufeff" + GOOD.replace("\n", "\r\n"), None),
    "no-body": (GOOD.removesuffix("\nSteps.\n"), None),
    "folded": (_described(">-\n  Two: lines\n  of text"), None),
    "wrapped": (_described("Two lines\n  of text"), None),
    "quoted-comment": (_described('"ok" # note'), None),
    "tab-in-block": (_described("|\n  a\tb\n  \tc"), None),
    "tab-in-plain": (_described("a\tb\t"), None),
    "hash": (_described("Fix bug #4 first"), None),
    "word-no": (_described("no"), None),
    "no-with-comment": (_described("no # note"), None),
    "pasted-controls": (_described("a\u2028b\x85c\x92d\x1b"), None),
    "word-yes": (_described("yes"), None),
    "date": (_described("2024-01-31"), None),
    "dashes": (_described("a --- b"), None),
    "quoted-space": (_described('" "'), None),
    "json-emoji": (_described('"a \\ud83d\\ude00"'), None),
    "long": (_described("x" * 2000), None),
    "flow": ("---\n{name: NAME, description: d}\n---\nSteps.\n", None),
    "flow-list": (_file("description: d\ntags: [\n  a,\n  b\n]"), None),
    "alias": (_file("title: &t Text\ndescription: *t"), None),
    "switch-word": (_file("description: d\nuser-invocable: 'Off'"), None),
    "n" * 70: (GOOD, None),
    "colon": (_described("Trim logs: keep a week"), "bad-yaml"),
    "colon-end": (_described("Use when:"), "bad-yaml"),
    "colon-wrapped": (_described("Trim logs\n  like so: a week"), "bad-yaml"),
    "bracket": (_described("[WIP] deploy"), "bad-yaml"),
    "at-sign": (_described("@team notes"), "bad-yaml"),
    "backtick": (_described("`make` first"), "bad-yaml"),
    "bold": (_described("**Always** test"), "bad-yaml"),
    "two-quotes": (_described('"a" and "b"'), "bad-yaml"),
    "open-quote": (_described('"never closed'), "bad-yaml"),
    "bad-escape": (_described('"C:\\path"'), "bad-yaml"),
    "unindented": (_described('"one\ntwo"'), "bad-yaml"),
    "touching-comment": (_described('"ok"# note'), "bad-yaml"),
    "other-key": (_file("description: d\nwhen: a: b"), "bad-yaml"),
    "duplicate": (_file("description: d\ndescription: e"), "bad-yaml"),
    "tab-indent": (_file("description: d\nmetadata:\n\ta: b"), "bad-yaml"),
    "number": (_described("123"), "not-text"),
    "list": (_described("[beta]"), "not-text"),
    "2024": (GOOD, "not-text"),
    "empty-description": (_described(""), "no-description"),
    "only-comment": (_described("#1 tool"), "no-description"),
    "nameless": ("---\ndescription: d\n---\nSteps.\n", "no-name"),
    "empty-name": (_file("description: d", name=""), "no-name"),
    "Upper_Case": (GOOD, "bad-name"),
    "部署": (GOOD, "bad-name"),
    "blank-start": ("\n" + GOOD, "blank-start"),
    "opening-space": (GOOD.replace("---", "--- ", 1), "fence-space"),
    "closing-space": (GOOD.replace("\n---", "\n--- "), "fence-space"),
    "unclosed": (GOOD.replace("\n---", ""), "no-frontmatter"),
    "markdown-only": ("# Title\n", "no-frontmatter"),
    "nul": (GOOD + "\0", "nul-byte"),
    "latin-1": (GOOD + "caf\udce9", "not-utf8"),
    "retired": (_file("description: d\nuserInvocable: true"), "retired-key"),
    "switch-maybe": (_file("description: d\nuser-invocable: maybe"), "bad-switch"),
    "switch-empty": (_file("description: d\nuser-invocable:"), "bad-switch"),
}


def sample(folder):
    return SAMPLES[folder][0].replace("NAME", folder).encode(errors="surrogateescape")


def put(root, relative, data):
    path = root / relative
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.replace("NAME", path.parent.name).encode())
    return path


def put_samples(root):
    for folder in SAMPLES:
        put(root, f"{folder}/SKILL.md", sample(folder))
    put(root, "lower-case/skill.md", GOOD)
    put(root, "category/nested/SKILL.md", GOOD)
    put(root, "flat.md", GOOD.replace("NAME", "flat"))
