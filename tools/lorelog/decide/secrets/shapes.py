"""Secrets that are known by their own shape: tokens with an issuer's prefix, and private keys."""

from lorelog.decide.secrets import values
from lorelog.decide.secrets.layout import NEXT_LINE, Span, compiled

# Each of these is followed by at least 16 random characters.
_PREFIXES = r"""
    gh[pousr]_ | github_pat_ | gl(?:pat|rt|dt|ptt|cbt|ft|ffct|imt|agent|oas|soat)- | GR1348941 | gl(?:c|sa)_
  | AIza | GOCSPX- | ya29\. | LTAI | AKID | ABSK | bedrock-api-key- | AQVN | AKCp | ATATT3 | ATBB | EZ[AT]K
  | [sr]k_(?:live|test|prod)_ | whsec_ | sq0(?:atp|csp)- | shp(?:at|ca|pa|ss)_ | (?:shippo|duffel)_(?:live|test)_
  | FLWSECK(?:_TEST)?- | xox[abeoprs]- | xapp- | xkeysib- | SG\. | hv[sbr]\. | dp\.(?:pt|st|sa|ct)\. | dt0c01\.
  | (?:hf|api_org|npm|gsk|r8|ntn|sbp|sb_secret|do[opr]_v1|lin_api|dckr_pat|pnu|rdme|rubygems|CLOJARS|sntry[su])_
  | (?:sq[upa]|sgp|tfp|nfp|figd|fo1|fm[12][ar]?|lsv2_(?:pt|sk)|pscale_(?:tkn|oauth|pw)|sm_[aps]at)_ | ops_(?=eyJ)
  | (?:xai|pplx|tvly|nvapi|pul|p8e|ico|fio-u|tk-us|dnkey|tskey|PMAK|HRKU|NRAK|NRII)- | pypi-(?=Ag) | sha256~
  | AGE-SECRET-KEY-(?=1) | eyJrIjoi | \w{14}\.atlasv1\. | \w{3}\dQ~ | s\.(?=[A-Za-z0-9]{24}\b)
"""
_ISSUED_TOKEN = rf"""(?ax)(?:(?<![A-Za-z0-9])|(?<=%3D)|(?<=/bot))(?:
    (?:{_PREFIXES})(?P<random>[\w~-]{{16,}}+(?:\.[\w~-]{{6,}}+)*+)
  | sk-(?!(?:(?:[a-z]{{1,15}}\d?|\d{{1,4}})[-_]){{1,8}}(?:[a-z]{{1,15}}\d?|\d{{1,4}})(?![\w-]))[\w-]{{20,}}
  | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16,}} | (?:SK|dapi|key-)[0-9a-f]{{32}}\b | [0-9a-f]{{32}}-us\d\d?\b
  | A3-[A-Z0-9]{{6}}(?:-[A-Z0-9]{{5,11}}){{4,5}} | pat[A-Za-z0-9]{{14}}\.[0-9a-f]{{64}} | \d{{8,10}}:AA[\w-]{{30,}}
  | [MNO][A-Za-z0-9]{{22,27}}\.[\w-]{{6}}\.(?=[\w-]{{0,26}}\d)[\w-]{{27,}} | EAA[ACM][A-Za-z0-9]{{100,}}
  | (?<![-_])eyJ[\w-]{{8,}}+\.[\w-]{{3,}}+\.[\w-]*
)"""
# Every issued token holds a run of this many token characters, and little else does.
_TOKEN_RUN = b"x" * 20
_TOKEN_SHAPE = bytes(ord("x") if chr(byte).isalnum() or chr(byte) in "-_.:~" else 32 for byte in range(256))
_UNLIKE_A_NAME = r"[0-9A-Z](?:(?<=[0-9])|[a-z]?[A-Z][a-z]{0,2}[A-Z])"  # a digit, or capitals close together

_KEY_LINE = r"(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]+)"
_ARMOUR = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_WHOLE_OR_START = (
    rf"(?i)-----BEGIN {_ARMOUR}(?:(?:[^-]|-(?!----)){{0,20000}}+-----END [A-Z0-9 ]{{0,40}}-----"
    rf"|(?:(?:(?:{NEXT_LINE}){{1,3}}| *+){_KEY_LINE})*+(?:{NEXT_LINE}[A-Z0-9+/]{{1,15}}=*(?:(?<==)|$))?)"
)
_END_ONLY = (
    rf"[A-Za-z0-9/][A-Za-z0-9+/]{{59,}}+=*(?:{NEXT_LINE}[A-Za-z0-9+/=]{{2,}}+)*+(?P<end>{NEXT_LINE}-----END {_ARMOUR})?"
)


def issued_tokens(text: str, ascii_bytes: bytes) -> list[Span]:
    shape = ascii_bytes.translate(_TOKEN_SHAPE) + b" "
    spans: list[Span] = []
    end = 0
    while (start := shape.find(_TOKEN_RUN, end)) >= 0:
        end = shape.find(b" ", start)
        if not compiled(_UNLIKE_A_NAME).search(text, start, end):
            continue
        for found in compiled(_ISSUED_TOKEN).finditer(text, start, end):
            if not compiled(r"(?i)x{8}|your[-_]").search(found[0]) and (
                not found["random"] or values.is_scrambled(found["random"])
            ):
                spans.append(found.span())
    return spans


def private_keys(text: str) -> list[Span]:
    """Whole blocks, and those that have lost their first or last lines."""
    ends = [found.span() for found in compiled(_END_ONLY).finditer(text) if found["end"]]
    return [found.span() for found in compiled(_WHOLE_OR_START).finditer(text)] + ends
