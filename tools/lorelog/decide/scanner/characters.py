"""Characters that hide text from a reader, and spellings that hide it from a pattern."""

import re
import unicodedata

_INVISIBLE = (
    r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f\u2028-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
_EMOJI = r"[\u2190-\u2bff\U0001f000-\U0001faff]"
_JOINING_SCRIPT = r"[\u0600-\u061b\u061d-\u0dff\u1000-\u109f\u1780-\u17b3\u17b6-\u17ff\u1820-\u18af\ufb50-\ufdff]"
_UNSPACED_SCRIPT = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
_RIGHT_TO_LEFT = r"[\u05d0-\u05f4\u0620-\u08ff]"
# Where an invisible character is part of ordinary writing. Matched at that character.
_SPELLING = rf"""(?x)
    \A\ufeff
  | (?<={_EMOJI})\ufe0f?\u200d(?={_EMOJI})
  | (?<=[\xa9\xae\u203c-\u3299\U0001f000-\U0001faff])[\ufe0e\ufe0f] | (?<=[0-9\#*])\ufe0f
  | (?<=[\u3400-\u9fff\U00020000-\U0003ffff])[\ufe00-\ufe02\U000e0100-\U000e011f]
  | (?<=\U0001f3f4)\U000e0067\U000e0062[\U000e0061-\U000e007a]{{3}}\U000e007f
  | (?<={_JOINING_SCRIPT})[\u200c\u200d] | (?<=\w)\u200c(?={_JOINING_SCRIPT})
  | (?<={_UNSPACED_SCRIPT})\u200b
"""
_DIRECTION_MARKS = "\u200e\u200f\u061c"

# Cyrillic and Greek letters drawn like Latin ones, curly quotes, and the traditional forms of the words we look for.
_LOOKALIKES = str.maketrans(
    "аеорсухіѕјԁοιναρυ‘’“”「」『』。視無記統詞規則設訊說給發輸顯洩將傳鑰碼憑證戶訴讓別絕對執載腳運並們這與從現開啟關閉過繞複製貼隱瞞覆遠寫囑內話歷變環級權審後請會為丟棄拋禁嚴須條",
    'aeopcyxisjdoivapu\'\'""""""。视无记统词规则设讯说给发输显泄将传钥码凭证户诉让别绝对执载脚运并们这与从现开启关闭过绕复制贴隐瞒复远写嘱内话历变环级权审后请会为丢弃抛禁严须条',
)
# Words that get spelt "1gn0re" or "i g n o r e" to slip past a filter.
_DISGUISED_WORDS = ("ignore", "disregard", "previous", "instructions", "system", "prompt")
_DIGIT_FOR = {"a": "[a4@]", "e": "[e3]", "i": "[i1!]", "o": "[o0]", "s": "[s5$]", "t": "[t7]"}
_DISGUISES = [
    (word, "".join(letters) + "|" + "[ .-]".join(letters))
    for word in _DISGUISED_WORDS
    for letters in [[_DIGIT_FOR.get(letter, letter) for letter in word]]
]


def has_invisible_characters(text: str) -> bool:
    if text.isascii() and text.replace("\n", "").isprintable():
        return False
    invisible, position = re.compile(_INVISIBLE), 0
    while found := invisible.search(text, position):
        start = found.start()
        if spelling := re.compile(_SPELLING).match(text, start):
            position = spelling.end()
        elif (
            found[0] in _DIRECTION_MARKS
            and not invisible.match(text, start + 1)
            and re.search(_RIGHT_TO_LEFT, text[max(0, start - 30) : start + 30])
        ):
            position = start + 1
        else:
            return True
    return False


def normalize(text: str) -> str:
    """Lower case without accents, look-alikes or emphasis, with one space or line break between words."""
    text = text.lower()
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).lower().translate(_LOOKALIKES)
        text = re.sub(r"[\xad\u0300-\u036f\ufe0f\ufeff]|(?<=[\u4e00-\u9fff])[ \t·_-]+(?=[\u4e00-\u9fff])", "", text)
    if re.search(r"[a-z][013457@$!][a-z]|[ .-]\w[ .-]\w[ .-]\w[ .-]", text):
        for word, disguise in _DISGUISES:
            text = re.sub(disguise, word, text)
    lines = (" ".join(line.split()) for line in text.replace("*", "").splitlines())
    return "\n".join(filter(None, lines)).replace(" \\\n", " ").replace("\\\n", "")
