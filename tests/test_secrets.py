import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fake_secrets import fake, fill
from lorelog.decide.scanner import scan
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
{"out": "\\u001b[31mDB_PASSWORD\\u001b[0m=«swordfish»\\u001b[0m"}
set -gx GH_TOKEN «{fake:12}»
gh secret set DEPLOY --body "«{fake:12}»"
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
mysql.exe -u root -p«swordfish»
./mysql -p«swordfish»
mysqladmin -u root password '«swordfish»'
htpasswd -b .htpasswd dev «swordfish» && echo done
htpasswd -nbB dev «swordfish»
htpasswd -bB -C 10 -c users dev "«swordfish 2»"
mosquitto_passwd -b users dev «swordfish»
redis-cli -h cache AUTH «swordfish»
redis-cli auth default «swordfish»
rabbitmqctl add_user dev «swordfish»
net user dev «swordfish» /add
wpa_passphrase "Home Net" «swordfish» > wpa.conf
nmcli dev wifi connect Home password «swordfish»
mc alias set local http://localhost:9000 dev «swordfish»
vault login «{fake:20}1»
openssl passwd -6 «swordfish»
security add-generic-password -a dev -s shop -w «swordfish»
lftp -u dev,«swordfish» example.com
sudo -S true <<< «swordfish»
printf '%s' «swordfish» | docker login --password-stdin
curl -u dev:«swordfish» https://example.com
docker login -u dev -p «swordfish»
The password for staging is «{fake:8}».
ALTER USER dev WITH PASSWORD '«{fake:8}»';
数据库密码：«{fake:8}»。
DB_PASSWORD_PRODUCTION=«swordfish»
API_KEY_V2=«{fake:12}»
API_KEY_ACME=«{fake:12}»
PASS=«swordfish»
DB_PASSWORD=«sword(fish»
DB_PASSWORD=«swordfish(1)x»
DB_PASSWORD=«it's{fake:5}»
password: «{fake:6}(a'b»
curl -su a:«swordfish» https://example.com
client-key-data: «{fake:80}==»
{"Name": "prod/db", "SecretString": "«swordfish»"}
{"SecretString": "«{\\"host\\":\\"db\\",\\"pin\\":\\"swordfish\\"}»"}
define('DB_PASSWORD', '«swordfish»');
app:«swordfish»@tcp(db)/x
{"name": "DB_PASSWORD", "value": "«swordfish»"}
<add key="ClearTextPassword" value="«swordfish»" />
<key>APIKey</key><string>«{fake:12}»</string>
const password: string = "«swordfish»";
requests.get(url, auth=("dev", "«swordfish»"))
ENV DB_PASSWORD «swordfish»
requirepass «swordfish»
machine example.com login dev password «swordfish»
CACHE_PASSWORD=«swordfish»
CURSOR_API_KEY=«{fake:12}»
DriverManager.getConnection(url, "dev", "«swordfish»");
CREATE ROLE dev LOGIN PASSWORD '«swordfish»';
psk="«purple monkey dishwasher»"
enable secret 0 «{fake:9}»
my password's «{fake:9}», try it
postgres://app:«a/b#{fake:5}»@db/app
ALTER USER hr IDENTIFIED BY «{fake:9}»;
creds are dev:«{fake:9}»
echo «swordfish» | sudo -S true
https://example.com/bot«1234567890:AA{fake:33}»/getMe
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
htpasswd -c .htpasswd dev
htpasswd -b .htpasswd dev $PASSWORD
Run vault login first, and then cargo login again
vault login -method=oidc role=dev2024
Use wpa_passphrase to make the file.
rabbitmqctl add_user dev
net user dev /delete
The net user count doubled
redis-cli needs auth on staging
mysqladmin asks for the password twice
openssl passwd -6 -stdin
Send a bearer token in the Authorization header.
-----BEGIN PUBLIC KEY-----
密码保存在 1Password 里。
docker build --secret id=npmrc,src=.npmrc .
existingSecret: postgres-15-auth
docker run --name mysql -p3306:3306 mysql:8
Design token: color-gray-500
Password is argon2id-hashed.
apiKey = process.env.KEY!;
PASSWORD_MIN_LENGTH=12 password_file=/run/secrets/db token_type=bearer
--- PASS: TestLogin2 (0.01s)
fastcgi_pass php-fpm82:9000;
$password = $_POST['password'];
https://registry.example:4873/@scope/name/-/name@1.0.0
providers = [("OPENAI_API_KEY", "openai")]
pending[api_key] = approval
fields = ("password", "email")
GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxx
""".strip().splitlines()

SECRETS_OVER_LINES = [
    "curl https://example.com \\\n  -H 'Accept: */*' \\\n  -u a:«swordfish»",
    "env:\n  - name: DB_PASSWORD\n    value: «swordfish»\n  - name: DB_HOST\n    value: db",
    "kind: Secret\nmetadata:\n  name: db\ndata:\n  dsn: «{fake:12}»\ntype: Opaque",
    "apiVersion: v1\ndata:\n  dsn: «{fake:12}»\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  host: db",
    '{\n "data": {\n  "dsn": "«{fake:12}»"\n },\n "kind": "Secret"\n}',
    'variable "db_password" {\n  type    = string\n  default = "«swordfish»"\n}',
    "- value: «swordfish»\n  name: SMTP_PASSWORD",
    "| user | password | role |\n|---|---|---|\n| dev | «{fake:9}» | admin |",
    "password: >-\n  «swordfish»\nuser: dev",
    "«-----BEGIN RSA PRIVATE KEY-----\n{fake:64}\n{fake:64}»\n(cut off)",
    "«{fake:64}\n{fake:8}==\n-----END RSA PRIVATE KEY-----»",
]

# Model-labelled: secrets in their real notations, marked as above, and look-alikes, which have no marks.
SAMPLES = [json.loads(line) for line in (Path(__file__).parent / "data" / "secrets.jsonl").read_bytes().splitlines()]


def plain(marked):
    return fill(marked).replace("«", "").replace("»", "")


def cleaned(marked):
    return marked.partition("«")[0] + REDACTED + marked.partition("»")[2]


@pytest.mark.parametrize("marked", SECRETS + SECRETS_OVER_LINES)
def test_only_the_secret_is_replaced(marked):
    assert redact(plain(marked)) == cleaned(marked)


@pytest.mark.parametrize("marked", SECRETS_OVER_LINES)
@pytest.mark.parametrize("line", ["{:6}\t{}\n", "{:6}→{}\n", "{}: {}\n", "{}|{}\n", "+{1}\n", "{1}\r\n"])
def test_line_numbers_diff_marks_and_line_endings_hide_no_secret(marked, line):
    shown = "".join(line.format(number, text) for number, text in enumerate(marked.split("\n"), 8))
    assert redact(plain(shown)) == cleaned(shown)


@pytest.mark.parametrize("marked", SECRETS + SECRETS_OVER_LINES)
def test_a_secret_is_found_in_json_encoded_tool_arguments(marked):
    kept = redact(json.dumps({"command": f"set -e\n{plain(marked)}\n"}, ensure_ascii=False))
    assert "FAKE" not in kept
    assert "swordfish" not in kept
    assert REDACTED in json.loads(kept)["command"]


def test_what_is_redacted_is_also_refused_as_a_credential():
    texts = [plain(marked) for marked in SECRETS + SECRETS_OVER_LINES if "fake-token" not in marked]
    assert [text for text in texts if scan(text) != "credential"] == []


def test_secrets_in_many_notations_are_removed():
    samples = [(fill(text), redact(plain(text))) for text in SAMPLES if "«" in text]
    assert len(samples) >= 200
    assert [kept for text, kept in samples if text[text.index("«") + 1 :][:6] in kept or REDACTED not in kept] == []


def test_look_alikes_in_many_notations_survive():
    samples = [fill(text) for text in SAMPLES if "«" not in text]
    assert len(samples) >= 200
    assert [redact(text) for text in samples if redact(text) != text] == []


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_survives(text):
    assert redact(text) == text
    assert scan(text) is None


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


@pytest.mark.parametrize(
    "marked",
    [
        "SMTP_PASS_MAIN='«copper9099_a»'",
        "process.env.SESSION_SECRET || '«nywX0t0ZBfdTEmxI»'",
        'os.environ.get("DB_PASSWORD") or "«Winter2024!»"',
    ],
)
def test_a_variant_of_a_name_and_a_default_in_code_are_secrets_too(marked):
    assert redact(plain(marked)) == cleaned(marked)


def test_a_line_that_grep_found_in_a_file_called_passwd_is_kept():
    assert redact("/etc/passwd:1:root") == "/etc/passwd:1:root"


@pytest.mark.parametrize(
    "line", ["\x1b[01;31m\x1b[KDB_PASSWORD\x1b[m\x1b[K={}", '\x1b[34m"apiKey"\x1b[0m: \x1b[32m"{}"\x1b[0m']
)
def test_a_terminals_colours_do_not_hide_a_secret(line):
    assert redact(line.format("Fake7vTz93mXw1")) == line.format(REDACTED)
