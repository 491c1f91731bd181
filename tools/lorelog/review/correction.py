"""Whether a user corrects the agent, or tells it how things are to be done from now on.

This only decides how soon a turn is read.
"""

import re

_READ = 2000  # characters from each end; between them lies what was pasted
_CODE = r"(?s)```.*?(?:```|\Z)"
_CLAUSE_START = r"(?:^|(?<=[.!?;:,，。！？；]))[ \t]{0,3}(?:(?:please|pls|and|but|so|also|just|ok|hey|wait) ){0,3}"
_OPENINGS = (
    r"no(?:pe)? ?[,.!:;—–](?! ?(?:thanks|thank you|that'?s (?:all|it|fine)))|no (?:not|use|no|i|-) |not \S+, \w",
    r"(?:actually|wrong|incorrect|correction|always|(?:stop|quit) \w+ing|not (?:that|like|quite)|call me)\b",
    r"(?:undo|revert) (?:that|this)\b|why (?:did|would) you\b|make sure (?:you|to)\b|avoid\b|only (?:ever|use)\b",
    r"never\b(?! ?mind)|(?:don'?t|do not)\b(?! (?:worry|know|mind|hesitate))|remember\b(?! when)",
    r"(?:non|nein|não|нет|不)[,.!，]|(?:toujours|immer|siempre|nunca)\b",
)
_ANYWHERE = (
    r"\b(?:that|this|it|you)(?:'?s|'re| is| are| was| were) (?:\w+ )?(?:wrong|incorrect|mistaken)\b",
    r"\b(?:that|this|it)(?:(?:'?s| is| was) not| (?:is|was|does)n'?t(?: look| seem)?) (?:right|correct|what|how)\b",
    r"\w, not (?!yet|sure|now|bad|really)\w|\b(?:changed|used|edited|picked|got|in|on|to) the wrong\b",
    r"\b(?:from now on|going forward|(?:in|for) (?:the )?future|next time|instead|keep in mind)\b",
    r"\buse [^\n,]{1,40} not\b|\brather than\b|\bnot the way\b",
    r"\bi (?:already |just )?(?:told you|said|meant|asked (?:for|you))\b|\b(?:i|we)(?:'d| would)? (?:prefer|rather)\b",
    r"\b(?:i|we) (?:always|never|hate|dislike|(?:don'?t|do not) (?:use|want|like)|did(?:n'?t| not) (?:ask|say|mean))\b",
    r"\byou (?:should(?:n'?t| not| have)|(?:should |must )?(?:always|never)|forgot|missed|misunderstood|keep \w+ing)\b",
    r"(?<!对)不对|不對|(?<![出报])错了|錯了|不是这样|不是.{1,20}[，,] ?而?是|应该[是用]|不要(?!紧)|别[再用]|改[用成为]",
    r"以后.{0,20}[都要请别用]|今后|下次|记住|記住|从现在|始终|一律|我说过|我更?(?:喜欢|偏好|习惯)|其实",
    r"而不是|我不是(?:让|说|要)|(?<!\w)(?:请|你)?别(?![的人处])|都说了|你又|你忘了|每次.{0,20}都要|我不(?:喜欢|想要)",
    r"違います|ではなく|今後|これから[は、]|앞으로|이제부터|впредь|отныне|с этого момента|bundan (?:sonra|böyle)",
    r"\b(?:ab (?:jetzt|sofort)|von (?:nun|jetzt) an|désormais|dorénavant|d'ora in (?:poi|avanti)|voortaan|od teraz)\b",
    r"\b(?:[aà] partir de (?:ahora|agora|maintenant)|de (?:ahora en adelante|agora em diante))\b",
)
_CORRECTION = f"(?im){_CLAUSE_START}(?:{'|'.join(_OPENINGS)})|{'|'.join(_ANYWHERE)}"


def is_correction(text: str) -> bool:
    prose = re.sub(_CODE, "", text).replace("’", "'")
    ends = prose if len(prose) <= 2 * _READ else f"{prose[:_READ]}\n{prose[-_READ:]}"
    return re.search(_CORRECTION, ends) is not None
