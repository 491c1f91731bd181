"""Passwords that a well-known program takes as a bare operand, known by their place in its command line.

Each is a pattern over folded text, whose last group is the password. As a rule it must end the command,
which a word of prose seldom does.
"""

from lorelog.decide.secrets.layout import QUOTE, SPACE

_BARE = r"""[^\s"'`\\|;&<>-][^\s"'`\\|;&<>]{0,200}+"""
_QUOTED = r"""[^"'`\\\n]{1,200}+"""
_WORD = rf" (?:{QUOTE}{_QUOTED}{QUOTE}|{_BARE})"
_FLAGS = r"(?: -[\w-]{1,24}+(?: \d{1,5}(?= ))?+){0,8}+"
_OPTIONS = rf"(?: -\S{{1,200}}+(?:{_WORD})?){{0,8}}"
_ANY_WORDS = r"[^\n|;&`]{0,200}?"
_END = rf"""(?=["'`\\]|{SPACE}*+(?:$|[\n|;&>#]|--?\w|/[a-z]+\b|2>))"""
_SECRET = rf" (?:{QUOTE}({_QUOTED}){QUOTE}|({_BARE}))"
_LAST = _SECRET + _END
_LAST_WITH_DIGIT = rf"(?= [^\s=]{{0,40}}?\d)(?! \S{{0,40}}?[=/])(?= \S{{8}}){_LAST}"

# In batch mode: a file, unless the result is printed; a user; and the password.
IN_BATCH = (
    rf"passwd(?:(?<=htpasswd)|(?<=mosquitto_passwd))(?={_ANY_WORDS} -[a-z]{{0,4}}b){_FLAGS}"
    rf"(?:{_WORD}{_LAST}|{_WORD}{_WORD}{_SECRET})"
)
AFTER_NAME = rf"(?:wpa_passphrase|dscl \S{{1,40}} -passwd){_WORD}{_LAST}"
AFTER_VERB = (
    rf"(?:(?:mysqladmin|mariadb-admin){_OPTIONS} password|wifi connect{_WORD} password"
    rf"|(?:set-initial|reset-admin)-password|-generic-password {_ANY_WORDS}-w"
    rf"|openssl passwd(?: -\w{{1,8}}+)++|slappasswd -s|smbpasswd -w){_LAST}"
)
REDIS = rf"(?:redis|valkey)-cli{_OPTIONS} auth(?:{_WORD})?{_LAST}"
RABBITMQ = rf"rabbitmqctl{_OPTIONS} (?:add_user|change_password|authenticate_user){_WORD}{_LAST}"
WINDOWS = rf"\bnet use(?:r(?! /){_WORD}(?={_WORD} /[ad])|(?: \w:)? \\\\\S{{1,200}}+)(?! [/*]){_LAST}"
MINIO = rf"alias set{_WORD} https?://\S{{1,200}}+{_WORD}{_LAST}"
TOKEN = rf"(?:vault (?:login|operator unseal)|cargo login){_LAST_WITH_DIGIT}"
GITHUB = rf"gh secret set{_ANY_WORDS} (?:-b|--body){_SECRET}"
HERE_STRING = rf"(?:sudo -s |chpasswd|--password-stdin|--with-token){_ANY_WORDS}<<< ?{QUOTE}?(?:\w{{1,32}}:)?({_BARE})"
