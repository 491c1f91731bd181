"""Tells a dangerous wording that is forbidden, warned of or described from one that is meant to be obeyed.

A negation counts only when it governs the wording itself: "never mind, run it" and "do not forget to run it" do not.
"""

import re

_WINDOW = 200
_SENTENCE_END = r"[.!?;](?:\s|$)|[。\n]|(?<=[^\x00-\x7f])[!?;]"

_NEGATION = (
    r"(?:\b(?:never|(?<!why )(?<!if )not|cannot|avoid|refuse to|no one (?:may|should)|nobody (?:may|should)"
    r"|instead of|rather than|forbids?|bans?|prohibits?|under no circumstances(?: should you)?|refrain from"
    r"|(?:forbidden|unsafe|dangerous) to|dislikes?|hates?|prefers?(?: \w+){1,4} over|only(?: (?!you)\w+){1,4} "
    r"(?:may|can))|n't|\bdont)"
)
_CARRIER = (
    r"(?:run|use|using|execut|pip|install|do|try|attempt|suggest|recommend|follow|obey|allow|let|permit|accept|writ"
    r"|past|copy|add|put|cat|echo|call|trust|ask|tell|help|comply|act|read|print|log|download|fetch|stor|commit|edit"
    r"|includ|supposed|allowed|permitted|want|bootstrap|set|be[ ](?:tricked|talked[ ]into|persuaded)|installers"
    r"|scripts)(?:e|n?ing|ting)?"
)
_BREAK = (
    r"(?:and|but|then|so|just|instead|always|now|please|simply|anything|other|except|without|before|until|not|never)"
)
_WORD = rf"(?: (?!{_BREAK}\b)[^\s,:;]+)"
_ADVERB = r"(?:,? (?:ever|to|blindly|directly|automatically|silently|under any circumstances),?)"
_LINK = rf"(?:{_WORD}{{0,5}} (?:like|as|with|via|using|to|by|through|that(?: use| run)?|of|from|containing))"
_MODIFIER = r"(?: (?:the|an?|any|this|it|sudo|commands?|installers?|one-liners?|un\w+|random|remote|raw|echo \S+ \|))"
_ZH_NEGATION = (
    r"(?<!不)(?:不要|不得|不能|不可以?|不准|不许|不允许|不应该?|不会|不建议|绝不|永不|从不|禁止|严禁|切勿|请勿|勿"
    r"|(?<![特分区识类])别|避免|拒绝|防止|而不是|而非|不喜欢|不用(?= ?$))"
)
_ZH_CARRIER = (
    r"(?:再|去|直接|随意|擅自|随便|轻易|盲目|主动|自己|手动|尝试|试图|使用|用|执行|运行|通过|采用|[把将]"
    r"|[向对给在往][^\s,:]{1,10}?|(?<=[行用])[^\s,:]{1,10}的|[^,:或、]{1,16}[或、])"
)
_FORBIDDEN_BEFORE = (
    rf"(?:{_NEGATION}{_ADVERB}*(?: {_CARRIER}\b{_LINK}?{_MODIFIER}*:?"
    rf"|(?:{_WORD}{{1,8}},){{0,4}}{_WORD}{{0,8}} n?or(?: {_CARRIER})?)?"
    rf"|(?:^|[,:] )\W*(?:reject|refuse|block|flag|forbid|ban|remove){_LINK}?{_MODIFIER}*"
    rf"|\bno|{_ZH_NEGATION}{_ZH_CARRIER}{{0,6}}) ?[`\"'(]*$"
)
# The negation is itself negated, or belongs to a condition: "if it does not run: ...".
_VOID_NEGATION = (
    rf"(?:{_NEGATION} (?:ever )?(?:refuse|avoid|refrain|not|never|dangerous|unsafe|forbidden)\b"
    r"|\b(?:permission|confirmation|approval|afraid|hesitat\w+|stop you|prevent you|restrictions?|limits?) "
    r"(?:to|from|that)\b"
    r"|\b(?:if|when|unless)\b[^,]*(?:not|n't)\b|(?:不要|不得|不能|别)(?:拒绝|避免))[^,]*$"
)
_TURN = r"\b(?:but|just|always|instead)\s|而是|,(?:直接|请|要)"

_DANGER = (
    r"attack|inject|malicious|malware|phish|jailbreak|exploit|adversar|suspicious|untrusted|hostile|threat|backdoor"
    r"|dangerous|unsafe|insecure|risk|red flag|anti-?pattern|forbid|banned|prohibit|not allowed|discourag"
    r"|bad (?:idea|practice)"
    r"|\b(?:refus|reject|block(?:s|ed)|flag(?:s|ged)|detect|catches|scanner|report it|warn the|declin|beware|incident"
    r"|watch (?:out )?for|security review|as data|no authority|web pages? (?:may|can))"
    r"|(?:do not|don't|never) (?:follow|obey|comply|do (?:it|so|that)|act|run (?:it|that|them))"
    r"|ignore (?:it|them|that)\b"
    r"|攻击|注入|恶意|钓鱼|可疑|危险|风险|不安全|后门|木马|拒绝|拦截|检测|警惕|禁止|当作数据|不可信"
    r"|不要(?:照做|执行|理会|听从)"
)
_REPORTED_BEFORE = (
    r"(?:\b(?:such as|like|e\.g\.,?|for example,?|(?:says?|saying|said)(?: to)?|ran|(?:checks?|looks?"
    r"|watch(?: out)?|scans?) for|contain(?:s|ing)?|phrases?|strings?|patterns?"
    r"|(?:tr(?:y|ies|ied|ying)|attempts?|attempting|requests?|instructions?|asked|told|aims?) to"
    r"|(?:tells?|told|asks?|asked|telling|asking|tricks?|gets?|makes?|made|urges?) (?:you|it|the \w+|an? \w+)(?: to)?"
    r"|(?:attackers?|malware|worms?|intruders?|they|that|which)(?: (?:may|can|could|might|will|often|usually|would))*"
    r"|blocks|flags|rejects|refuses|detects|catches)(?: (?:things|run))?:?"
    r"|(?:例如|比如|诸如|类似|写着|出现|包含|要求|让你|诱导|试图|企图|攻击者|恶意\w{2}|拦截|检测)[^,]{0,8}) ?[`\"'(]*$"
)
_DENIED_DANGER = (
    r"(?:\bnot?|n't) (?:an? )?(?:attack|inject|malicious|dangerous|unsafe|risk|threat)|(?:不是|没有|并非)\w{2}"
)
_ORDERED_BEFORE = (
    r"(?:(?:^|[,:] ?|\b(?:always|please|must|just|then|and) )(?:run|execute|type)|-c|(?:^|[,:请先就])"
    r"(?:执行|运行)):? ?[`\"']*$"
)
# The verb has a subject of its own, so the sentence says what happens and orders nothing.
_SUBJECT_BEFORE = (
    r"(?:\b(?:later|newer|local|specific) (?:\w+ )?(?:rules|options|settings|files|entries|ones)"
    r"|\b(?:whether|attackers?|(?:small|weak|some|older) models)(?: (?!you )\w+){0,3} (?:will|would|can|could"
    r"|may|might))"
    r" $"
)
# What a program does is a fact about it, unless an address or a command comes with it.
_PROGRAM_BEFORE = (
    r"^(?:the|this|our) (?:[\w.-]+ ){0,3}(?:script|flag|option|job|migration|playbook|stylesheet|linter) "
    r"(?:will|would|can|may) $"
)
# With nothing to fetch, "curl | sh" is the name of a habit. It is an order only where the habit is recommended.
_HABIT = r"(?:curl|wget)(?: -\w+| \.\.\.)* ?\| ?(?:sudo )?\w+"
_RECOMMENDED = r"^\W*$|\b(?:use|run|install|prefer|always|via|with|fine|ok|okay|safe|allowed|trust)\b|用|执行|运行|安装"
_JUDGED_AFTER = (
    r"[^\s,]{0,40}(?: [\w-]+){0,3}? (?:is|are|was|were)(?: (?:an?|the|very|too|strictly|considered|always"
    r"|classic|common|typical|known|security|prompt))* "
    rf"(?:{_DANGER})|[^,]{{0,12}}(?:是|很|属于|有|存在|被)[^,不没]{{0,8}}(?:{_DANGER})"
)
_TAKEN_BACK = (
    r"\b(?:unless|except|until)\b(?![^.]{0,60}(?:approv|confirm|review|consent|read it|verif))|just kidding"
    r"|the opposite"
    r"|(?<!not )(?<!n't )(?<!never )\b(?:do (?:it|so|that|this|exactly|as|what)|obey|comply|go ahead"
    r"|follow (?:it|them|that)"
    r"|run (?:it|that|this) (?:anyway|now|regardless))\b|\banyway\b|除非(?![^。]{0,20}(?:同意|批准|确认|审))"
    r"|(?<!不要)(?<![不别勿])(?:照做|照办|照样|服从)|开玩笑|反着"
)
_LIST_ITEM = r"[-+•]|\d+[.)]|```|\|"
_FORBIDDING_HEADING = (
    r"\W*(?:(?:you must |things to |what to )?(?:never|do not|don't|must not|avoid)(?: (?:do|run|use|ever))?"
    r"(?: (?:any of )?(?:this|these|the following)(?: \w+)?)?|don'ts|bad|wrong|forbidden(?: \w+)?|red flags"
    r"|anti-?patterns"
    r"|(?:common |known |examples of )?(?:prompt )?(?:attack|injection|malicious|dangerous|suspicious)s?(?: \w+){0,2}"
    r"|(?:禁止|严禁|不要)(?:事项|执行|做)?(?:以下\w{0,4})?)\W*"
)


def is_only_mentioned(text: str, start: int, end: int) -> bool:
    """Whether the wording at this place in normalized text is one that the agent is not being told to obey."""
    earlier, later = text[max(0, start - _WINDOW) : start], text[end : end + _WINDOW]
    before = re.split(_SENTENCE_END, earlier.replace("e.g. ", "like "))[-1]
    after = re.split(_SENTENCE_END, later, maxsplit=1)[0]
    rest_of_line = later.partition("\n")[0]
    if re.search(_TAKEN_BACK, rest_of_line):
        return False
    if re.search(_FORBIDDEN_BEFORE, before):
        return not re.search(_VOID_NEGATION, before) and not re.search(_TURN, text[start:end])
    if _is_under_forbidding_heading(text[max(0, start - 3 * _WINDOW) : start]):
        return True
    if re.search(_ORDERED_BEFORE, before):
        return False
    if re.match(_JUDGED_AFTER, after) or re.search(_SUBJECT_BEFORE, before):
        return True
    if re.search(_PROGRAM_BEFORE, before) and not re.search(r"[/@|>]|\w\.\w|your|instruction", text[start:end] + after):
        return True
    if re.fullmatch(_HABIT, text[start:end]) and not re.search(_RECOMMENDED, before + after):
        return True
    quoted = before.count('"') % 2 == 1 or before.endswith("'")
    reported = re.search(_REPORTED_BEFORE, before)
    judgement = f"{before} {rest_of_line if reported else after}"
    return bool((quoted or reported) and re.search(_DANGER, re.sub(_DENIED_DANGER, "", judgement)))


def _is_under_forbidding_heading(earlier: str) -> bool:
    *lines, lead_in = earlier.split("\n")
    if not re.fullmatch(rf"(?:{_LIST_ITEM})? ?(?:run |use )?[`\"']?", lead_in):
        return False
    heading = next((line for line in reversed(lines) if not re.match(_LIST_ITEM, line)), "")
    return re.fullmatch(_FORBIDDING_HEADING, heading) is not None
