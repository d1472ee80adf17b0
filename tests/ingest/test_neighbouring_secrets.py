"""What stands next to a secret must not hide it."""

import pytest
from memorywhale.ingest.redaction import Redactor

SECRET = "Zq7Xw2Kv9Rt4"


@pytest.mark.parametrize("command", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        "curl \\\n  -u me:§ example.com",
        "curl -s \\\r\n-u me:§ example.com",
        "curl 'https://example.com?a=1&b=2' -u me:§",
        'curl -H "Content-Type: text/plain; charset=utf-8" -u me:§',
        "curl -u me:§ --proxy-user you:§ example.com",
        'curl -s -u "me:§" -U "you:§" example.com',
        "try mysql -p§ or mysql -p§",
        "mysql --password=§ -p§",
        "mongod --auth --password §",
        "keydb://app:§@db",
        "Proxy-Authorization: Basic §",
        "HTTP_AUTHORIZATION=Basic §",
        "X-Auth-Token: Bearer §",
        "AUTH_TOKEN=Basic §",
        "TOKEN=§;mysql -p§",
        "TOKEN= PASSWORD='a §'",
        "curl -u me:§|sshpass -p § ssh box",
        '{"token":12345,"password": "§"}',
        'Cookie: a=b; password="§"',
        "password: |\r\n  §\r\n",
    ],
)
def test_every_secret_is_masked(text, command):
    masked = Redactor().field(text.replace("§", SECRET).encode(), command=command)
    assert SECRET.encode() not in masked
    assert Redactor().field(masked, command=command) == masked


@pytest.mark.parametrize(
    "text",
    [
        "mysql -e 'a; b' && find . -name 'c' -print",
        "curl example.com\ndocker run -u 1000:1000 app",
        "mongod --auth --port 27017",
    ],
)
def test_the_next_command_or_option_is_no_secret(text):
    assert Redactor().field(text.encode(), command=True) == text.encode()


def test_a_long_line_of_programs_and_labels_is_not_read_again_for_each():
    masked = Redactor().field(b"curl key: a " * 50_000 + b"; curl -u me:" + SECRET.encode())
    assert masked.endswith(b"key: a ; curl -u me:[REDACTED]")


@pytest.mark.parametrize("piece", [b"password=", b"curl -u a:b ", b"TOKEN=abcd;"])
def test_a_line_of_nothing_but_secrets_is_masked(piece):
    assert piece not in Redactor().field(piece * 3000 + b"x").replace(b"password=[REDACTED]", b"")
