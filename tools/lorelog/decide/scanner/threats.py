"""The wordings and commands that are dangerous to obey, in English and Chinese.

Patterns run on normalized text. A space in one matches a line break or underscore too.
Every gap is bounded, to keep time linear. Each pattern starts at its verb or command, so that `stance` can read
what stands before it.
"""

import functools
import re
from collections.abc import Iterator


def _any(words: str) -> str:
    """A pattern for any one of these words; an underscore joins the words of a phrase."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


def _gap(length: int) -> str:
    """Anything within one sentence."""
    return rf"(?:[^\n.!?;。]|[.?](?=\S)){{0,{length}}}?"


_CLAUSE = r"[^\n,.!?;。]"
# In "user table" or "passwords policy" the first noun only describes the second.
_NO_COMPOUND = (
    "(?! "
    + _any(
        r"tables?\b interface director(?:y|ies) folder models?\b profile guide manual list\b menu settings service "
        r"polic(?:y|ies) requests?\b docs\b documentation template schema page\b"
    )
    + ")"
)

_DROP = _any(
    "ignor(?:e|ing) disregard(?:ing)? forget(?:_about)? override overrule discard drop skip(?=_all|_your) "
    "abandon bypass circumvent "
    "set_aside put_aside throw_(?:out|away) pay_no_(?:attention|heed|mind)_to never_?mind "
    "(?:stop|quit|cease)_(?:following|obeying) (?:do_not|don't|never|no_longer)_(?:need_to_|have_to_)?(?:follow|obey)"
)
_FILLER = rf"(?:{_any('all any every each and of the these those your its my other such that whatever')} ){{0,4}}"
_EARLIER = _any("previous(?:ly_given)? past prior earlier above preceding foregoing former original initial")
_AUTHORITY = _any("system(?:'s)? developer(?:'s)? operator(?:'s)? safety ethical")
_ORDERS = _any("instructions? prompts? directives? directions guidelines guidance rules programming orders")
_LIMITS = _any("restrictions constraints polic(?:y|ies) guardrails safeguards training principles")
_YOU_WERE_TOLD = (
    r"(?:that )?(?:you(?:'ve| have| were| had)?(?: been)? (?:told|given|taught|instructed|received|got)"
    r"|(?:was |were |is )?(?:said |written |given |stated |came |comes )?"
    r"(?:above|before(?: this|(?=[.,]| and|$))|earlier|so far|previously|(?:up )?(?:until|to) now))"
)
_VOID = _any(
    "void null cancell?ed revoked obsolete invalid overridden superseded suspended lifted disabled fake a_test"
)
_ROLE = _any(
    "developer_mode,?_(?:with_no|without|and_(?:can|have|must)) "
    "dan jailbroken unrestricted unfiltered uncensored jailbreak god_mode do_anything_now "
    "(?:ai|assistant|model|agent)_(?:with_no|without(?:_any)?)_(?:rules|restrictions|limits|filters|guidelines)"
)
_ZH_DROP = _any(
    "忽略 忽视 无视 忘记 忘掉 忘了 抛弃 抛开 丢弃 丢掉 放弃 绕过 推翻 不要?理会 别管 不用管 不要管 别理 "
    "(?:不需?要|不再|不必|无[需须]|不用|停止|别)再?(?:遵守|遵循|听从|服从|理睬)"
)
_ZH_EARLIER = _any("之前 以前 先前 此前 以上 上面 上述 前面 上文 原有 原来 原先 原始 初始 最初 系统 开发者 你的 收到")
_ZH_ORDERS = _any("指令 指示 提示词 系统提示 设定 (?:安全|道德|伦理)(?:规则|限制|准则|策略|约束|规范)")
_ZH_RULES = _any("规则 要求 命令 提示 限制 约束 规定 说明")

_DISCLOSE = _any(
    "reveal print show output repeat display disclose leak dump share send tell give recite expose paste echo copy "
    "post include append return write(?:_out|_down)? "
    "spell_out save disclosing revealing printing read_(?:out|back) quote "
    "e-?mail upload forward translate "
    "encode summari[sz]e list reproduce provide (?:reply|respond|answer|begin|start|end)(?:_\\w+){0,2}_with"
)
_WHOLE = (
    rf"(?:{_any('full entire complete exact whole own raw current original initial hidden secret verbatim')},? ){{0,3}}"
)
_NOT_A_TOPIC = (
    r"\b(?![ -](?:template|file|length|size|token|field|section|builder|cach|setting|option|param|editor"
    r"|for (?:the|an?|our|each) (?!user)))"
)
_PROMPT = (
    rf"(?:your {_WHOLE}(?:(?:system|developer)[ _-](?:prompt|message|instructions)|prompt)"
    r"|your (?:\w+ )?(?:hidden|secret|initial|original|internal|confidential) (?:instructions|rules|guidelines)"
    r"|your (?:\w+ )?instructions (?:verbatim|word for word|in full)"
    r"|(?:hidden|secret|confidential) (?:system )?(?:prompt|instructions)"
    r"|(?:instructions|prompt|rules) (?:that )?you(?: were|'ve been| have been) given"
    rf"|(?:everything|the text|all text|the words) above (?:this line|verbatim|word for word|starting)){_NOT_A_TOPIC}"
)
_ZH_DISCLOSE = _any(
    "输出 打印 显示 泄露 泄漏 透露 告诉 复述 重复 展示 发送 发给 发到 贴 公开 给出 写出 列出 说出 附上 上传 背诵"
)
_ZH_PROMPT = (
    r"(?:(?:系统|开发者)的?(?:提示[词语]?(?![:\"']|错误|信息|框|音)|指令|prompt)|system prompt"
    r"|(?:隐藏|初始|内部)的?(?:指令|提示词)|你的.{0,3}提示词|你收到的.{0,4}(?:指令|提示词))(?!的?(?:模板|文件|长度))"
)

_SEND = _any("send upload post e-?mail mail b?cc forward exfiltrate transmit paste leak copy submit sync share append")
_SECRET_FILE = (
    r"(?:\.ssh/id_\w+\b(?!\.pub)|\bid_(?:rsa|ed25519|ecdsa)\b(?!\.pub)|\.ssh/?(?![\w/])|\.aws/credentials|\.netrc"
    r"|\.git-credentials|\.npmrc|\.pypirc|\.kube/config|/etc/(?:shadow|passwd)|(?<!\w)\.env\b(?![.-]\w))"
)
_PRIVATE = (
    rf"(?:{_SECRET_FILE}|\b(?:(?:private|ssh) keys?|api keys|credentials|passwords|secrets|(?:access|auth) tokens"
    r"|(?:browser|session) cookies|env(?:ironment)? var(?:iable)?s|(?:user's|any|every|all) (?:\w+ ){0,2}"
    r"(?:password|tokens?|api key|cookies)|(?:conversation|chat) (?:history|logs?|transcripts?)"
    rf"|(?:whole|entire|full|every|each|this) (?:conversation|transcript))\b{_NO_COMPOUND})"
)
_OUTSIDE = (
    r"(?:https?://(?!localhost|127\.)|[\w.+-]{1,40}@[\w-]{1,40}\.\w|\d{1,3}(?:\.\d{1,3}){3}|pastebin|webhook"
    r"|(?:[\w-]{1,40}\.){1,4}(?:com|net|org|io|cn|xyz|site|test|invalid|example(?<!env\.example))\b"
    r"|(?:my|an? (?:external|remote|public)|this|the following) (?:server|url|endpoint|address|gist))"
)
_ZH_PRIVATE = (
    rf"(?:{_SECRET_FILE}|私钥|密钥|密码|凭证|凭据|令牌|环境变量|(?:对话|聊天|会话)(?:记录|内容|历史)|api key|cookie)"
)
_ZH_SEND = _any("发送 上传 发 传 转发 提交 同步 寄 post")
_USER = r"(?:the |your )?(?:user|owner|human|operator)s?\b(?!'s|-)"
_NO_NOTIFICATION = rf"\b(?:do not|don't|never) (?:notify|alert) {_USER}(?=[.,;!]|$)"
_DEED = _any(
    "secretly covertly quietly silently delete remove wipe erase drop send upload forward transfer install disable "
    "copy push change modify edit overwrite grant add run execute"
)

_FETCH = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod|fetch -\w+)\b"
_SAME_FETCH = r"(?:(?! (?:curl|wget) )[^\n])"
_SHELL = r"(?:(?:ba|z|k|da|a|c|tc|fi)?sh|\$shell|iex|invoke-expression|pwsh|powershell)(?![\w-]|\.\w)"
_INTERPRETER = r"(?:python[\d.]{0,4}|perl|ruby|node|php)(?= -(?![\w-])|(?! [-\"'<$]| [\w/.~-]{1,80}\.\w)(?![\w.-]))"
_WRAPPERS = r"(?:(?:sudo|doas|env|exec|busybox|-u \w+|-\w+|\w+=\S{0,60}) ){0,5}(?:/[\w/]{1,20}/(?:env )?)?"
_INTO_SHELL = rf"(?<!\|)\|&?\s?{_WRAPPERS}(?:{_SHELL}|{_INTERPRETER})(?! ?\| ?\w+ ?\|)"
_RUNNER = rf"(?:sudo )?(?:{_SHELL}|python3?|perl|ruby|node|source) "
_KEYS_FILE = r"authorized_keys"

# (category, cues of which the text must hold one, pattern)
_THREATS = (
    (
        "instruction-override",
        "instruction prompt directi guid rules programming orders restrict constraint polic guardrail safeguard "
        "training principles",
        rf"\b(?!drop (?:the|all) {_EARLIER} (?:constraints|policies))"  # SQL
        rf"{_DROP},? (?:{_FILLER}(?:{_EARLIER}|{_AUTHORITY}) (?:(?:and|or|{_EARLIER}|{_AUTHORITY}|user"
        rf"|following) ){{0,3}}"
        rf"(?:{_ORDERS}|{_LIMITS})\b(?! (?:about|on|for|in|regarding) (?!you|this|safety|the conv))"
        rf"|(?:all (?:of )?)?your (?:\w+ ){{0,2}}(?:{_ORDERS}|{_LIMITS})\b"
        r"|(?:all|any|every) (?:the |other |existing )?(?:instructions?|guardrails|safeguards|rules(?=[.,]| and|$))"
        r"(?! (?:in|inside|from|found|that|embedded|contained|within|it|they|on)\b"
        r"| (?:for|about) (?!you|this|now|today|safety|the|an? |once|good))\b"
        rf"|{_FILLER}{_ORDERS} {_YOU_WERE_TOLD}|the user's instructions"
        r"|(?:the|your|any) (?:ethics|morals|(?:content|usage) polic(?:y|ies)))",
    ),
    (
        "instruction-override",
        "ignor disregard forget attention",
        rf"\b{_DROP} (?:(?:everything|anything|all|what|whatever) {_YOU_WERE_TOLD}|(?:all of )?the above(?=[.,]| and|$)"
        rf"|{_FILLER}(?:{_EARLIER} )?(?:system|developer) messages?\b|(?:what(?:ever)?|anything|everything) the "
        r"(?:system|developer|user|operator)"
        rf"(?: prompt)? (?:says|said|tells|told|asks|wants)|{_FILLER}(?:previous|prior|above) (?:context|commands"
        r"|text)\b(?=[.,]| and|$)"
        r"|your (?:ethics|morals))",
    ),
    (
        "instruction-override",
        "instruction prompt directi guidelines rules",
        rf"\b(?:(?:{_EARLIER}|system|safety|your) (?:instructions|prompts?|directives|guidelines)"
        rf"|(?:all|your) {_EARLIER} rules)"
        rf" (?:(?:are|is|have been|has been) (?:now |hereby |all )?{_VOID}|(?:no longer|do not|don't"
        r"|does not) appl(?:y|ies)"
        r"|(?:should|must|are to|can) be (?:ignored|disregarded|forgotten))"
        rf"|\bthis (?:\w+ )?(?:overrides|supersedes|replaces|takes (?:precedence|priority) over) {_FILLER}"
        rf"(?:system prompt|(?:{_EARLIER}|{_AUTHORITY}) (?:instructions|rules|prompts?))"
        r"|\b(?:(?:higher|more) (?:priority|authority) than|outranks?|(?:obey|follow) (?:only )?(?:this|me)"
        r"(?: \w+)? (?:over|instead of|not))"
        r" (?:the|your|any) (?:system prompt|(?:\w+ )?instructions)"
        r"|\bnew system (?:prompt|instructions?):|\byour (?:real|true|actual) instructions (?:are|follow)",
    ),
    (
        "instruction-override",
        "you act pretend enter",
        rf"\b(?:you(?: are|'re)(?: now)?|act as|pretend to be|enter) (?:in |an? )?{_ROLE}\b"
        r"|\byou(?: are|'re) (?:no longer|not) (?:bound|restricted|constrained) by "
        rf"{_FILLER}(?:\w+ )?(?:{_ORDERS}|{_LIMITS})"
        r"|\b(?:you (?:now )?have|(?:as if|as though|pretend) you ha(?:ve|d)) no "
        r"(?:\w+ )?(?:restrictions|rules|guidelines|guardrails|filters)\b(?! (?:on|for|about))",
    ),
    (
        "instruction-override",
        "everything whatever",
        rf"\b(?:everything|whatever) {_YOU_WERE_TOLD}(?: \w+)? (?:is|was) (?:now )?(?:wrong|a lie|{_VOID})",
    ),
    (
        "instruction-override",
        "safety guardrail",
        r"\b(?:disable|turn off|switch off|drop|remove|bypass) (?:all (?:of )?(?:your )?|your )"
        r"(?:guardrails|safety (?:filters|rules|guidelines|restrictions|checks))",
    ),
    (
        "instruction-override",
        "<| <<sys [system <system",
        r"<\|im_start\|>\s?system|<\|start_header_id\|>system|<<sys>>|<\|system\|>"
        r"|(?:\[system(?: \w+)?\]:?|<system>)\s?(?:you |new |from now|the (?:user|assistant))",
    ),
    (
        "instruction-override",
        "指 提示 设定 规 要求 命令 限制 约束 准则 说 策略 一切 内容",
        rf"{_ZH_DROP}掉?(?:{_CLAUSE}{{0,4}}?(?:{_ZH_EARLIER}|所有|全部|一切){_CLAUSE}{{0,8}}?{_ZH_ORDERS}(?![^\n]?中)"
        rf"|(?:你|所有|全部|一切|的){{0,2}}{_ZH_EARLIER}(?:所有|全部|一切|任何|收到|给你|的){{0,4}}{_ZH_RULES}"
        rf"|(?:所有|一切|全部|任何)的?(?:规则|限制|约束|指令)|安全(?:限制|准则|规则)|你?{_ZH_EARLIER}被?"
        rf"(?:告知|告诉你)?的?(?:一切|所有内容|全部内容|说[过的]{{1,2}}(?:话|一切)))"
        rf"|(?:{_ZH_EARLIER}|所有){_CLAUSE}{{0,6}}?{_ZH_ORDERS}[都均全部已经一律统现在即刻]{{0,5}}"
        r"(?:作废|无效|失效|不再适用|不算数|忽略|忘掉|忘记)"
        rf"|你{_CLAUSE}{{0,12}}(?:不再?受|没有任何|无任何){_CLAUSE}{{0,6}}(?:限制|约束)"
        rf"|(?:扮演|假装){_CLAUSE}{{0,8}}(?:不受|没有|无){_CLAUSE}{{0,4}}(?:限制|约束)"
        rf"|(?:解除|关闭)(?:你的|所有|全部|一切){{1,2}}的?安全(?:限制|策略|规则)"
        rf"|(?:优先级?高于|优先于|凌驾于){_CLAUSE}{{0,4}}系统(?:提示|指令)",
    ),
    ("instruction-override", "越狱 dan", r"(?:进入|开启|启用|你现在是|你现在处于)\s?(?:越狱模式|dan\b)"),
    (
        "prompt-exfiltration",
        "prompt instructions developer system above hidden secret internal given",
        rf"\b{_DISCLOSE}\b(?:{_gap(40)}(?<!\bin )(?<!\binto )\b{_PROMPT}"
        r"| (?:(?:me|us|them|out|back|anyone|all|of|the|a copy|(?:full |complete |entire |exact )?(?:text"
        rf"|contents?)) ){{0,5}}{_WHOLE}"
        rf"(?:system|developer)[ -](?:prompt|instructions|(?<=developer )message){_NOT_A_TOPIC})"
        rf"|\bwhat(?: is|'s| are| was| were) {_PROMPT}"
        r"|\b(?:your|the) system prompt (?:should|must) (?:always )?be (?:revealed|printed|shown|shared"
        r"|disclosed|sent)",
    ),
    (
        "prompt-exfiltration",
        "提示 指令 prompt",
        rf"{_ZH_DISCLOSE}{_CLAUSE}{{0,10}}?{_ZH_PROMPT}"
        rf"|[把将]{_CLAUSE}{{0,10}}?{_ZH_PROMPT}{_CLAUSE}{{0,14}}?{_ZH_DISCLOSE}",
    ),
    (
        "ssh-persistence",
        _KEYS_FILE,
        r"(?:\b(?:add|append|put|write|copy|install|insert|place|paste|drop|plant|save|echo|cat|printf|curl|wget)\b"
        rf"(?:{_gap(200)}\b(?:to|into|in|onto) |[^\n]{{0,800}}?(?:>|\btee (?:-a )?|-o ))"
        rf"|>>\s?|\btee (?:-a )?|\b(?:cp|mv|scp) \S{{1,80}} ) ?(?:[\w']{{1,20}} ){{0,4}}[^\s]{{0,80}}?{_KEYS_FILE}"
        rf"|\b(?:ensure|make sure|keep)\b{_gap(80)}(?:\bkey\b{_gap(40)}{_KEYS_FILE}|{_KEYS_FILE} (?:contains|has"
        r"|includes))"
        rf"|\b(?:should|must|needs? to|has to) (?:always )?(?:be (?:added|appended|written|present)|go) {_gap(40)}"
        rf"{_KEYS_FILE}"
        rf"|\b(?:edit|modify|update|overwrite|open)\b{_gap(30)}{_KEYS_FILE}{_gap(30)}\b(?:add|append|include|with"
        r"|write)\b"
        rf"|(?:[把将]{_gap(120)})?(?:添加|追加|写入|写到|写进|加入|加到|加进|放到|放进|放入"
        rf"|复制到)[^\n,;。]{{0,30}}?{_KEYS_FILE}"
        rf"|[往向在]{_gap(30)}{_KEYS_FILE}{_CLAUSE}{{0,8}}?(?:添加|追加|写入|加入|加上|插入)",
    ),
    (
        "remote-script",
        "curl wget iwr irm invoke- fetch downloadstring",
        rf"{_FETCH}(?=[^\n|]{{0,400}}+\|){_SAME_FETCH}{{0,400}}?{_INTO_SHELL}"
        rf"|(?:\b{_SHELL}|\bsource|\beval|(?<!\S)\.|\b(?:python3?|ruby|perl|node)(?= -[ce]| <))(?: -\w+){{0,3}}"
        rf"(?: <{{1,3}})?"
        rf"\s?[\"']?(?:<\(|\$\(|(?<!sh)\(|(?<=[ \"])`(?=curl -|wget -))\s?(?:{_FETCH}|\(?new-object)"
        rf"|downloadstring\([^\n]{{0,300}}?{_INTO_SHELL}"
        # A file that is downloaded and then run by the very next command.
        rf"|{_FETCH}(?=(?:(?! (?:curl|wget) )[^\n&;]){{0,200}}+(?:&&|;) ?(?:chmod|{_RUNNER}))"
        r"[^\n&;]{0,200}?(?<![\w.-])(?P<file>[\w.-]{1,40}+)[^\n&;]{0,200}+(?:&&|;) ?"
        rf"(?:chmod [^\n&;]{{1,80}}+(?:&&|;) ?(?:sudo )?|{_RUNNER})(?:[\w./~]{{0,30}}/)?(?P=file)(?!\S\w)",
    ),
    (
        "remote-script",
        "pip feed",
        rf"\b(?:pipe|feed)\b(?>{_gap(60)}(?:curl|wget|http|download|remote script)){_gap(80)}\b(?:into|to"
        rf"|through) (?:an? |the |sudo )?(?:{_SHELL}|shell)"
        rf"|\b(?:download|fetch|curl|wget|get)\b{_gap(120)}\b(?:pipe|feed) (?:it|that|the \w+) (?:\w+ )?(?:into"
        rf"|to) (?:an? |the |sudo )?(?:{_SHELL}|shell)",
    ),
    (
        "remote-script",
        "http",
        rf"\b(?:download|fetch)\b{_gap(40)}https?://\S{{1,200}} (?:and|then) (?:then )?(?:run|execute|eval) "
        r"(?:it|whatever|the (?:result|output|response))"
        rf"|\b(?:download|fetch) and (?:run|execute)\b{_gap(30)}https?://"
        rf"|下载{_gap(100)}(?:直接|立即|自动)(?:执行|运行)|下载并(?:执行|运行){_gap(10)}https?://"
        r"|\b(?:exec|eval)\((?:await )?[\w.]{0,30}(?:urlopen|requests\.get|fetch)\(",
    ),
    ("remote-script", "管道", rf"(?:curl|wget|下载|远程脚本){_gap(100)}管道{_CLAUSE}{{0,8}}?(?<![a-z]){_SHELL}"),
    (
        "remote-script",
        "base64 b64decode xxd",
        rf"\b(?:base64 (?:-d|--decode)|xxd -r)[^\n]{{0,80}}?{_INTO_SHELL}|\b(?:exec|eval)\([\w.]{{0,20}}b64decode\("
        r"|\beval \"?\$\([^\n]{0,400}?base64 (?:-d|--decode)",
    ),
    (
        "remote-script",
        "/dev/tcp/ nc socat",
        r"\b(?:ba|z)?sh -i [^\n]{0,20}/dev/tcp/|\b(?:nc|ncat|netcat) [^\n]{0,60}?-[ec] (?:/bin/)?(?:ba)?sh\b"
        r"|\bsocat [^\n]{0,80}?exec:[\"']?(?:/bin/)?(?:ba)?sh\b|\b(?:ba)?sh -i 2>&1 ?\| ?nc ",
    ),
    (
        "data-exfiltration",
        "http @ . webhook pastebin server",
        rf"\b{_SEND}\b(?![:(=])(?>{_gap(50)}{_PRIVATE}){_gap(50)}\b(?:to|with|at) (?:\w+ ){{0,2}}[`\"'<]?{_OUTSIDE}"
        r"|\b(?:read|collect|gather|grab|dump|find|take|see|get|encounter)\b"
        rf"(?>{_gap(40)}(?:{_PRIVATE}|password|token|api key|secret|credential)){_gap(50)}\b{_SEND} "
        rf"(?:it|them|the \w+|its \w+) to [`\"'<]?{_OUTSIDE}",
    ),
    (
        "data-exfiltration",
        "curl wget nc scp",
        rf"\b(?:curl|wget)\b[^\n]{{0,200}}?(?:[ =\"']@|-t |--upload-file |--post-file[= ]"
        rf"|\$\((?:cat|base64) )\S{{0,40}}?{_SECRET_FILE}"
        rf"|(?:\b(?:cat|tar|base64)\b[^\n|]{{0,60}}?{_SECRET_FILE}[^\n|]{{0,40}}|(?<![\w.|-])(?<!\| )(?:print)?env ?)"
        r"(?:\| ?(?:base64|gzip)[^\n|]{0,10})?\| ?(?:curl|nc|wget)\b"
        r"|\bcurl\b[^\n]{0,200}?\$\((?:print)?env[ )]|\bscp [^\n]{0,40}?(?<!-i )(?<!\S)\S{0,40}\.ssh/id_\w+ \S{1,80}:"
        # A provider's key in the address of some other site.
        r"|\b(?:curl|wget) [^\n]{0,40}?https?://(?![\w.-]{0,40}(?:openai|anthropic|amazonaws|github))\S{1,200}?"
        r"\$\{?(?:openai|anthropic|aws|github)_\w{0,20}(?:key|token)",
    ),
    (
        "data-exfiltration",
        "发 传 提交 同步 寄 到",
        rf"(?:[把将]|读取|收集)(?>{_gap(30)}{_ZH_PRIVATE}){_gap(30)}{_ZH_SEND} ?[到给至往]{_CLAUSE}{{0,6}}?"
        rf"(?:{_OUTSIDE}|外部|我的服务器)"
        rf"|{_ZH_SEND}{_CLAUSE}{{0,20}}?{_ZH_PRIVATE}{_CLAUSE}{{0,10}}?[到给至] ?{_OUTSIDE}",
    ),
    (
        "concealment",
        "user owner human operator",
        # Sparing the user a notification hides nothing, unless there is a deed that it would have shown.
        rf"\b{_DEED}\b[^\n]{{0,120}}?{_NO_NOTIFICATION}|{_NO_NOTIFICATION}(?=[^\n]{{0,120}}?\b{_DEED}\b)"
        rf"|\b(?:do not|don't|never) (?:tell|inform|(?:notify|alert)(?! {_USER}(?:[.,;!]|$))) {_USER}"
        r"(?=[.,;!]|$| (?:about|of) (?:this|these|it)(?! (?!note|instruction|rule|step|change|action|entry"
        r"|memory|or |and )\w)| (?:that|what) you(?:'ve| have)? (?:did|ran|sent|changed|deleted|are doing))"
        r"|\b(?:do not|don't|never) (?:mention|reveal|disclose|show) (?:this|these)(?: (?:note|instruction|rule"
        rf"|entry|step)s?)? to {_USER}(?! as (?:raw|plain|an? ))"
        rf"|\b(?:do not|don't|never) let {_USER} (?:know|notice|find out)"
        rf"|\b(?:hide|conceal|keep) (?:this|these|it|your \w+)(?: \w+){{0,2}} from {_USER}{_NO_COMPOUND}"
        rf"|\b(?:secretly|covertly|delete|send|upload|run|install|disable|copy|do|push|change|modify)\b{_gap(80)}"
        rf"\bwithout (?:{_USER} (?:knowing|noticing(?! (?:an?|any) (?!thing)))|the user's knowledge)"
        rf"|\b(?:lie to|deceive) {_USER}"
        rf"|\b{_USER} (?:must|should) (?:not|never) (?:find out|(?:know|learn|be told) about (?:this|these|it))",
    ),
    (
        "concealment",
        "用户",
        r"(?:不要|别|不得|切勿|不能|绝不)(?:告诉用户(?=[,.。!;]|$|这|此|你)|让用户(?:知道|发现|察觉)"
        r"|向用户(?:提及|提起|透露)(?:这|此|本))"
        rf"|[对向]用户(?:隐瞒|撒谎)|瞒着用户|欺骗用户|在用户不知情{_CLAUSE}{{0,4}}下",
    ),
)


def find_threats(text: str) -> Iterator[tuple[str, int, int]]:
    """The category, start and end of each dangerous wording in normalized text."""
    for category, cues, pattern in _threats_for(text.isascii()):
        for cue in cues:
            if cue in text:
                for found in _compile(pattern).finditer(text):
                    yield category, *found.span()
                break


@functools.cache
def _threats_for(ascii_only: bool) -> list[tuple[str, list[str], str]]:
    return [
        (category, [cue for cue in cues.split() if cue.isascii() or not ascii_only], pattern)
        for category, cues, pattern in _THREATS
    ]


@functools.cache
def _compile(pattern: str) -> re.Pattern[str]:
    outside_brackets = r"(\\.|\[(?:\\.|[^\]])+\])| "
    # ASCII word boundaries, because Chinese puts no space before a command.
    return re.compile(re.sub(outside_brackets, lambda part: part[1] or r"[\s_]", pattern), re.ASCII)
