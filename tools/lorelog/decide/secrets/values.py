"""What a value looks like: a stand-in for a secret, code, ordinary words, or something made up or generated."""

from lorelog.decide.secrets.layout import compiled

REDACTED = "[redacted]"

_PLACEHOLDER = r"""(?ix)
  # Masked or cut short
    redacted | ^\W*$ | \.\.\. | … | \*\*\* | •• | x{5} | ^(?:[\w-]{0,16}[-_:])?x{3,4}(?:[-_]x+)*$
  | ^(?:[a-z]{2,8}[-_]){1,3}\*?$
  # A variable
  | ^\\*\$(?:[{(]|env:|\d$|[a-z_]+\[|(?-i:[A-Z_][A-Z0-9_]*(?:$|[/:.\\ -])|[a-z_]+(?:[A-Z][a-z]+)*(?:$|->|\.[a-z])))
  | (?-i:^(?=\w*(?:KEY|TOKEN|SECRET|PASS|PWD))[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$|^(?:KEY|TOKEN|SECRET|PASS|PASSWORD)$)
  # A slot in a template
  | \$[{(][a-z_{] | \{\{ | \{[a-z_][a-z_.]*[}\[] | ^\#\{ | ^<(?:[%?!]|[a-z_ -]+$|.*>) | <[a-z_ -]{3,}> | ^\[[^\]]*\]$
  | ^%[\w(]+[%)]s?$ | ^%\w$ | ^(?:@|__)[a-z_]+(?:@|__)$ | ^_[a-z_]+$
  # The start of a list, an object or a link
  | ^[{\[(](?:[\s"'`\\{\[]|[a-z_.-]*(?:$|[\[(,:)}\]]))
  # Words that say so
  | (?:^|[-_ /])(?:your|insert|replace|paste|enter)[-_ ] | ^(?:your|replace-?me|change_me$) | [-_ ]here$ | placeholder
  | ^(?:none|null|nil|true|false|yes|no|on|off|undefined|required|optional|todo|tbd|n/a|unset|empty|hidden|masked)$
"""
_REFERENCE = r"""(?x)
  # A path
    ^@?(?:~|\.\.?)/ | ^@?/(?:[a-z_.-]+|Users)(?:/|$) | ^[A-Za-z]:(?:\\|\f)
  | ^[\w./@-]+\.(?:json|pem|key|txt|ya?ml|env|p12|pfx|jks|crt|pub|gpg|age|conf|[jt]sx?|py|md)$
  | ^[a-z][a-z_-]*(?:/[a-z0-9_-]+)*/[a-z][A-Za-z_-]*(?:/\d+|\#\w+)?$
  # An address, an option of its own such as id=npmrc, or a version
  | ^[\w+]+:// | ^[a-z][a-z0-9.-]*:\d{2,5}$ | ^0x[0-9a-fA-F]{40}$ | ^[a-z]+=[^=] | ^\d+\.\d+$
  # A look-up
  | ^(?:arn|env|file|vault|ssm|secretsmanager|keychain|keyring|classpath|ref\+\w+|fd): | ^(?:ENC[(\[]|![A-Za-z]+$)
  | ^[&*!]?(?:(?:process|import\.meta|Deno|Bun)\.env|os\.(?:environ|[gG]etenv))\b
  | ^[A-Za-z_][\w.:]*[(\[](?:\\*["']|\)(?:$|\.))
"""
_MEMBER = r"(?:[?!]?\.|::|->)[A-Za-z_]\w*"
_EXPRESSION = (
    rf"[&*!@(:]*[A-Za-z_]\w*(?:(?:{_MEMBER})+[!?]?|(?:{_MEMBER})*!?[(\[<](?!.*[)\]]\w)[^!#$%^]*!?)|[&*:][a-z_-]+"
    r"|[A-Za-z_]+[)\]}]+\.[a-z].*"
)
_TECHNICAL_TERM = (
    r"(?i)(?:sha|md|aes|rsa|argon|pbkdf|[bs]crypt|base|utf|[hrep]s(?=\d{3})|ed(?=25519)|oauth|1password|x\.?509|[12]fa"
    r"|scram|fido|wpa|pkcs|tls|k8s)-?\d*(?:id?)?(?:[-_/][a-z]*\d*)*|v?\d+(?:[-/.:]\d+)+\w{0,3}|\d+\+?(?:-[a-z]+)+|\d+\+"
    r"|\(?\d{1,4}[a-z]{1,7}\)?|(?:string|int|id|boolean)!|\w+(?:-\w+)*-[a-z]+ed|[\w.+-]+@[a-z-]+(?:\.[a-z]+)+"
)
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


def is_placeholder(value: str) -> bool:
    """Whether a value leaves room for a secret: `$TOKEN`, `<key>`, `your-api-key`, `****`."""
    return compiled(_PLACEHOLDER).search(value) is not None


def is_reference(value: str) -> bool:
    """Whether a value says where a secret is kept: a path, an address, the name of a variable."""
    return compiled(_REFERENCE).search(value) is not None


def is_expression(value: str) -> bool:
    """Whether an unquoted value is code, such as `settings.token` or `read(path)`."""
    return compiled(_EXPRESSION).fullmatch(value) is not None and not is_scrambled(value)


def is_phrase(value: str) -> bool:
    """Whether a value is words and numbers joined into a name, such as `color-gray-500`."""
    return compiled(r"-{0,2}[A-Za-z0-9]+(?:[-_./: ]+[A-Za-z0-9]+)+").fullmatch(value) is not None and not is_scrambled(
        value
    )


def is_made_up(value: str) -> bool:
    """Whether a value is one that a person might choose, and neither a word, a small number nor a technical term."""
    return (
        len(value) >= 6
        and (compiled(r"[\d@#$%^+]|\w[!&*(~]\w|[a-z]!$").search(value) is not None or is_scrambled(value))
        and not compiled(r"\s|[^\x00-ɏ]").search(value)
        and not compiled(_TECHNICAL_TERM).fullmatch(value)
    )


def is_generated(value: str) -> bool:
    """Whether a value is long and random, as what a machine issues is."""
    return len(value) >= 16 and " " not in value and (is_scrambled(value) or bool(compiled(UUID).fullmatch(value)))


def is_scrambled(value: str) -> bool:
    """Whether letters, their case and digits alternate more often than they do in names."""
    for run in compiled(r"[A-Za-z0-9]{6,}").findall(value):
        pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(run)
        numbers = sum(map(str.isdigit, pieces))
        short_pieces = len(run) < 3 * len(pieces) and (numbers > 0 or len(run) >= 12)
        if short_pieces or numbers >= 2 or max(map(len, pieces)) >= 24:
            return True
    return False
