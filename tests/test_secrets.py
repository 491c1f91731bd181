import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_secrets import fake, fill
from lorelog.decide.secrets import REDACTED, redact

# The secret is between « and ».
SECRETS = """
token «ghp_{fake:36}» leaked
密钥是«sk-{fake:32}»，请保存
«sk-ant-api03-{fake:40}»
«sk-fake-not-a-real-key-000000»
id=«AKIA{fake:16}»,
«xoxb-{fake:12}-{fake:24}»
«eyJ{fake:20}.eyJ{fake:30}.{fake:20}»
line\\n«github_pat_{fake:40}»\\n
postgres://u:«pw»@db.example/x
redis://:«p@ss:{fake:6}»@cache:6379/0
curl -H "Authorization: Bearer «{fake:30}»" https://example.com
curl -H 'authorization: bearer «fake-token»'
{"Authorization": "Basic «{fake:16}==»"}
Cookie: session=«{fake:20}; theme=dark»
X-Api-Key: «{fake:20}»
DB_PASSWORD=«swordfish»
PGPASSWORD=«a&b!{fake:5}» psql
export STRIPE_SECRET_KEY="«{fake:12}»"
AWS_SECRET_ACCESS_KEY=«{fake:20}/{fake:19}»
GITHUB_TOKEN=«faketoken»
MAPS_KEY=«{fake:32}»
SMTP_PASS='«two words»'
{"password": "«with \\" quote»", "user": "dev"}
{"apiKey":"«{fake:12}»"}
{"access_token": "«{fake:500}»"}
password: «swordfish»
<password>«{fake:8}»</password>
Server=db;Password=«swordfish»;Database=shop
https://example.com/?key=a&api_key=«{fake:16}»&page=2
https://example.com/blob?sv=1&sig=«{fake:30}%3D»
https://hooks.slack.com/services/«T0/B0/{fake:24}»
//registry.example/:_authToken=«{fake:20}»
tool --password «swordfish» --verbose
tool --password=«swordfish» --verbose
tool --api-key '«{fake:10}»'
mysql -u root -p«swordfish» shop
sshpass -p «swordfish» ssh host
curl -u dev:«swordfish» https://example.com
docker login -u dev -p «swordfish»
The password for staging is «{fake:8}».
ALTER USER dev WITH PASSWORD '«{fake:8}»';
数据库密码：«{fake:8}»。
""".strip().splitlines()

ORDINARY = """
commit 3f786850e387550fdab836ed7e6dc881de23001b
request 123e4567-e89b-12d3-a456-426614174000
sk-learn-compatible-estimator-api and task-runner-configuration-service-2
API_KEY=$API_KEY TOKEN=${TOKEN} SECRET=$(pass show app) PASSWORD={{ password }}
OPENAI_API_KEY=your-api-key-here API_KEY=<key> TOKEN=xxxxxxxx PASSWORD=********
password = getpass.getpass()
connect(user=user, password=password, token=self.token)
api_key = os.environ["OPENAI_API_KEY"]
const token = process.env.GITHUB_TOKEN;
def login(password: str, token: str | None = None):
if password == "": return
sorted(rows, key=len); {"key": "name", "token": "word"}
max_tokens=4096 MAX_TOKEN=4096
PWD=/srv/app OLDPWD=/srv
The password is stored in the vault.
Permission denied (publickey,password).
FATAL: password authentication failed for user "dev"
https://example.com:8443/@scope/name ssh://git@example.com:22/a.git
mysql -u root -P3306 -h db
mysql -u root -p shop
docker run -p 8080:80 web; mkdir -p out
docker login --password-stdin
Send a bearer token in the Authorization header.
-----BEGIN PUBLIC KEY-----
密码保存在 1Password 里。
""".strip().splitlines()


def plain(marked):
    return fill(marked).replace("«", "").replace("»", "")


@pytest.mark.parametrize("marked", SECRETS)
def test_only_the_secret_is_replaced(marked):
    assert redact(plain(marked)) == marked.partition("«")[0] + REDACTED + marked.partition("»")[2]


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_is_found_in_json_encoded_tool_arguments(marked):
    cleaned = redact(json.dumps({"command": f"set -e\n{plain(marked)}\n"}, ensure_ascii=False))
    assert "FAKE" not in cleaned
    assert "swordfish" not in cleaned
    assert REDACTED in json.loads(cleaned)["command"]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_survives(text):
    assert redact(text) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
@pytest.mark.parametrize("ending", [["-----END RSA PRIVATE KEY-----"], []], ids=["whole", "cut off"])
def test_a_private_key_block_is_replaced_whole(newline, ending):
    block = newline.join(["-----BEGIN RSA PRIVATE KEY-----", fake(64), fake(64), *ending])
    assert redact(f"key {block} was printed") == f"key {REDACTED} was printed"


def test_a_lone_surrogate_does_not_shift_what_is_replaced():
    assert redact(f"\ud83d İ 🐻 TOKEN={fake(12)} ok") == f"\ud83d İ 🐻 TOKEN={REDACTED} ok"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*map(plain, SECRETS), *ORDINARY, *" \n\"'=:@\\"]) | st.text(max_size=3), max_size=6))
def test_redacting_twice_changes_nothing_more(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once
