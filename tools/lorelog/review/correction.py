"""Whether a user corrects the agent or tells it how things are to be done from now on."""

import re

_READ = 2000  # characters from each end; between them lies what was pasted
_CODE = r"(?s)```.*?(?:```|\Z)"
_OPENING = r"(?:^|(?<=[.!?;:,，。！？；]))[ \t]{0,3}(?:(?:please|pls|and|but|so|also|just|ok|hey|wait) ){0,3}"
_CORRECTION = rf"""(?imx)
    {_OPENING.replace(" ", "[ ]")} (?:
        no(?:pe)? (?: [ ]?[,.!:;—–-] (?![ ]?(?:thanks|thank[ ]you|that['’]?s[ ](?:all|it|fine))) | [ ](?:not|use|no|i)\b )
      | (?: actually | wrong | incorrect | correction | always | stop[ ]\w+ing | not[ ](?:that|like|quite) )\b
      | never\b (?![ ]?mind) | (?:don['’]?t|do[ ]not)\b (?![ ](?:worry|know|mind))
      | remember\b (?![ ]when) | call[ ]me\b
      | (?:non|nein|não|нет)[,.!] | toujours\b | immer\b | siempre\b | nunca\b
    )
  | \b(?: that | this | it | you )(?:['’]?s|['’]re|[ ]is|[ ]are|[ ]was|[ ]were)[ ](?:\w+[ ])?
        (?: wrong | incorrect | mistaken | not[ ](?:right|correct|what|how|the[ ]way) )\b
  | \b(?: from[ ]now[ ]on | going[ ]forward | in[ ](?:the[ ])?future | next[ ]time | instead | keep[ ]in[ ]mind
        | i[ ](?:already[ ]|just[ ])?(?:told[ ]you|said|meant|asked[ ]for) | (?:i|we)(?:['’]d|[ ]would)?[ ](?:prefer|rather)
        | we[ ](?:always|never|don['’]?t[ ]use) | you[ ](?:should(?:n['’]?t|[ ]not|[ ]have|[ ]always|[ ]never)|forgot|missed)
        | use[ ][^\n,]{{1,40}},?[ ]not )\b
  | 不对 (?<!对不对) | 不對 | (?<![出报])错了 | 錯了 | 不是这样 | 不是.{{1,20}}[，,] ?而?是 | 应该[是用] | 不要(?!紧) | 别再 | 别用 | 改[用成为]
  | 以后.{{0,20}}[都要请别用] | 今后 | 下次 | 记住 | 記住 | 从现在 | 始终 | 一律 | 我说过 | 我更?(?:喜欢|偏好|习惯) | 其实 | ^不[，,]
  | 違います | ではなく | 今後は
"""


def is_correction(text: str) -> bool:
    prose = re.sub(_CODE, "", text)
    ends = prose if len(prose) <= 2 * _READ else f"{prose[:_READ]}\n{prose[-_READ:]}"
    return re.search(_CORRECTION, ends) is not None
