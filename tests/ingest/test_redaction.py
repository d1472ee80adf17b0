import base64
import random

import pytest
from memorywhale.core.errors import MwError
from memorywhale.ingest.redaction import Redactor
from memorywhale.ingest.redaction.shapes import SHAPES

BODY = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(6)] + ["Zm9v"]
BEGIN, END = "-----BEGIN RSA " + "PRIVATE KEY-----", "-----END RSA " + "PRIVATE KEY-----"


def redacted(text, *patterns, command=False):
    return Redactor(patterns).field(text.encode(), command=command).decode()


def check(marked, **options):
    """Secrets stand between « and »."""
    parts = marked.replace("»", "«").split("«")
    expected = "".join("[REDACTED]" if n % 2 else part for n, part in enumerate(parts))
    assert redacted("".join(parts), **options) == expected
    assert redacted(expected, **options) == expected


@pytest.mark.parametrize(
    "shape", SHAPES, ids=lambda shape: shape.example.encode("ascii", "replace").decode()[:24]
)
def test_every_shape_masks_its_example(shape):
    before, secret, after = shape.example.replace("~", "").split("|")
    check(f"$ {before}«{secret}»{after}\nnext line")


@pytest.mark.parametrize(
    "marked",
    [
        "AWS_SECRET_ACCESS_KEY=«wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»",
        "AWS_SECRET_ACCESS_KEY=«/JalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»",
        "aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»",
        "aws configure set aws_secret_access_key «wJalrXUtnFEMIK7MDENG»",
        "npm config set //registry.example/:_authToken «a1b2c3d4e5»",
        "set -gx API_TOKEN «a1b2c3d4e5»",
        "MY_APP_KEY=«abc» OTHER=1",
        "STRIPE_KEY=«0123456789abcdef0123456789abcdef»",
        "SECRET_KEY_BASE=«0123456789abcdef»",
        "DB_PASSWORD_PROD=«hunter2»",
        "PGPASSWORD=«hunter2» psql -h db",
        "MYSQL_PWD=«hunter2»",
        "PASSWORD=«p@ss&w0rd!;x»",
        "PASSWORD=«pässwörd中文»",
        "DB_PASSWORD=«correct horse battery»\nHOME=/home/a",
        'export PASSWORD="«two words»"; make',
        "export PASSWORD='«it'\"'\"'s here»' && make",
        'PASSWORD="«with \\" quote»" next',
        'PASSWORD="«never closed»\nnext',
        'declare -x GITHUB_TOKEN="«abcdefgh»"',
        'docker run -e "DB_PASSWORD=«two words»" image',
        'echo "API_KEY=«abc123def» and more"',
        '{"password": "«two words»", "user": "ann"}',
        '{"apiKey":"«abc123»","n":1}',
        '{"auth": "«dXNlcjpwYXNzd29yZDEyMw==»"}',
        '{"password": «123456», "n": 1}',
        '{\\"client_secret\\": \\"«abc123»\\", \\"n\\": 1}',
        "{'access_token': '«abc123»'}",
        'os.environ["API_KEY"] = "«abc123»"',
        "db:\n  password: «two words # and more»\n  host: db",
        "  - token: «abcdefgh»",
        "12:  api_key: «abcdefgh»",
        "config.yml:3:  secret: '«abc def»'",
        "  client-key-data: «LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQo=»",
        "password: |\n  «line one»\n\n  «line two»\nhost: db",
        "login failed, password: «hunter2» was wrong",
        "using token: «a1b2c3d4e5» now",
        "Server=db;User Id=sa;Pwd=«hunter2»",
        "GET /v1?access_token=«abc123»&page=2",
        "GET /v1?page=2&key=«0123456789abcdef0123456789abcdef» 200",
        "curl -H 'X-Api-Key: «abc123def»' example.com",
        'curl -H "PRIVATE-TOKEN: «abc123def»" example.com',
        "> Authorization: Bearer «abc»",
        "> Authorization: «a1b2c3d4e5f6g7h8»",
        "redis://:«hunter2»@cache:6379/0",
        "DATABASE_URL=postgres://app:«hunter2»@db/main",
        "token_url=https://app:«hunter2»@example.com/",
        "tool --password «hunter2» --verbose",
        "tool --password=«hunter2» --verbose",
        "tool --db-password '«two words»' go",
        "tool '--password=«two words»' go",
        "tool --api-key «abc123» go",
        "java -Dspring.datasource.password=«hunter2» -jar a.jar",
        "curl --token «abc123def» --retry 3 -u me:«hunter2» example.com",
        "«ghp_" + "a1B2c3D4e5key7H8i9J0»: denied",
        "connect(host=host, password='«hunter2»')",
    ],
)
def test_masks_the_whole_value_and_keeps_the_rest(marked):
    check(marked)


def test_a_command_goes_on_after_its_assignment():
    check("PASSWORD=«hunter» make deploy", command=True)


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "sha256:2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e886266e7ae",
        "id=123e4567-e89b-12d3-a456-426614174000",
        "token_id=123e4567-e89b-12d3-a456-426614174000",
        "cache_key=9fceb02d0ae598e95dc970b74767f19372d61af8",
        "max_tokens=100 MAX_TOKENS=4096 input_tokens: 123456",
        "PWD=/home/ann/src\nOLDPWD=/",
        "SSH_KEY=/home/ann/.ssh/id_ed25519 TLS_KEY=./certs/a.key",
        "PASSWORD_FILE=/run/secrets/db SSH_AUTH_SOCK=/tmp/ssh-a1b2c3d4e5f6g7/agent.1",
        "TOKENIZERS_PARALLELISM=false KEYBOARD=us GIT_AUTHOR_NAME=Ann",
        "sorted(rows, key=len) sort_key=name primary_key=True",
        "KeyError: 'user_name'",
        "SyntaxError: Unexpected token: identifier",
        "error: invalid token: expired",
        "cat: /etc/passwd: Permission denied",
        "passwd: Authentication token manipulation error",
        "--- PASS: TestLogin2 (0.00s)",
        "src/token.c:12:5: error: expected ';'",
        "tests/test_password.py::test_reset PASSED",
        "use crate::token::Kind;",
        "    token = fetch_token(user)",
        "    if password == other:",
        "    connect(user=user, password=password)",
        "def login(password: str, token: bytes):",
        "Password: \nSorry, try again.",
        "ann@host's password: ",
        "export API_KEY=$OTHER_KEY TOKEN=${TOKEN} SECRET=$(pass show a)",
        "docker login --password-stdin -u ann",
        "psql --no-password shop",
        "ssh -p 2222 host; mkdir -p a/b; mysql -u root -p shop; docker run -p 80:80 nginx",
        "git@github.com:ann/repo.git http://localhost:8080/a@b ssh://git@host:22/repo",
        "task-runner-configuration-file-name risk-assessment-for-the-whole-year",
        "Bearer authentication failed",
        "Permission denied (publickey,password).",
        "Host key verification failed.",
        f"grep found {BEGIN} in a file\nand the build went on\n" + "step\n" * 12 + BODY[0],
        "-----BEGIN CERTIFICATE-----\n" + "\n".join(BODY) + "\n-----END CERTIFICATE-----",
    ],
)
def test_leaves_alone(text):
    assert redacted(text) == text


@pytest.mark.parametrize("prefix", ["", "    ", "    {n}\t", "key.pem:{n}:", "+ ", "2027-01-01 web | "])
@pytest.mark.parametrize(
    "lines", [slice(None), slice(3, None), slice(None, 5)], ids=["whole", "tail", "head"]
)
def test_private_keys(prefix, lines):
    key = [BEGIN, "Proc-Type: 4,ENCRYPTED", "", *BODY, END] if prefix == "" else [BEGIN, *BODY, END]
    text = "\n".join(prefix.format(n=n) + line for n, line in list(enumerate(key))[lines])
    result = redacted(f"before the key\n{text}\nand after it\n")
    assert not [line for line in BODY if line in result]
    assert result.startswith("before the key\n")
    assert result.endswith("\nand after it\n")


@pytest.mark.parametrize("joint", ["\\n", " ", ""])
@pytest.mark.parametrize("frame", ['{"pem": "%s", "n": 1}', 'PRIVATE_KEY="%s" n', "%s n"])
def test_a_key_on_one_line(joint, frame):
    result = redacted(frame % joint.join([BEGIN, *BODY, END]))
    assert not [line for line in BODY if line in result]
    assert "n" in result[-7:]


def test_a_labelled_key_over_many_lines():
    result = redacted('PRIVATE_KEY="' + "\n".join([BEGIN, *BODY[:3]]))
    assert not [line for line in BODY if line in result]


def test_user_patterns():
    assert redacted("id ACME-1234 pin=9876!", r"ACME-\d+", r"pin=(\d+)") == "id [REDACTED] pin=[REDACTED]!"


def test_a_bad_user_pattern_is_named():
    with pytest.raises(MwError, match=r"'\(oops' is not valid: missing \)"):
        Redactor(["(oops"])


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "key=",
        "a_key=b ",
        "token:",
        "://a:",
        "curl ",
        "mysql ",
        "eyJ",
        "password=' ",
        BEGIN,
        END,
        "key: |\n",
        " ",
    ],
)
def test_a_very_long_line_ends(unit):
    """A quadratic pattern would need many minutes for this."""
    text = unit * (150_000 // len(unit))
    assert redacted(text + "\n\nPASSWORD=hunter2\n").endswith("[REDACTED]\n")


@pytest.mark.parametrize("example", [each.example for each in SHAPES if each.example.startswith("|")][1:])
def test_a_token_that_is_pasted_twice_is_masked_whole(example):
    token = example.replace("|", "").replace("~", "").encode()
    assert Redactor().field(b"got %s%s here" % (token, token)).replace(b"[REDACTED]", b"") == b"got  here"
