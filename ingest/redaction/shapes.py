"""Secrets that can be told by their own shape, or by fixed words before them. RE2 syntax."""

from typing import NamedTuple

# Stands in for one cell of a secret while its line may still be redrawn. A private-use character.
MASK = "\U0010fff0".encode()
REDACTED = b"[REDACTED]"
# How the tokens that mw-serve makes begin. They are 64 hex digits, which would pass for a digest.
OWN_TOKEN_START = "6d77746b"

_WORD = r"""(?:"[^"\n]+"|'[^'\n]+'|[^\s"'-][^\s]*)"""
# Arguments to step over. A separator in quotes, or a line end after a backslash, does not end the command.
_ARGUMENTS = r"""(?:[^\n;|&"']|\\\r?\n|"[^"\n]*"|'[^'\n]*')*?[^\n;|&]*?"""
_BLANK = r"(?:[ \t]|\\\r?\n)"
_SAME_COMMAND = rf"(?:{_BLANK}{_ARGUMENTS})??{_BLANK}"
# With what stands before it, or `Proxy-Authorization` would be taken for a label first.
_AUTHORIZATION = r"[\w.-]*(?i:authorization)"


class Shape(NamedTuple):
    # With a group, only the group is masked.
    pattern: str
    # The tests check each. Pieces are joined there, so that secret scanners leave this file alone.
    example: str
    # For a program's option: how its command starts, and what may follow the match with another secret.
    program: str = ""
    again: str = ""


def _option(programs: str, option: str, example: str) -> Shape:
    program, rest = rf"\b(?:{programs})", _SAME_COMMAND + option
    return Shape(program + rest, example, program + _BLANK, f"[\"']?{rest}")


# A token may be pasted twice, so each pattern reads on through the start of a second one.
SHAPES = [
    # What is printed right after a masked secret is more of it.
    Shape(r"\x{10fff0}[\x{10fff0}\w+/=-]*", "|\U0010fff0tail|"),
    Shape(r"(?:(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16})+\b", "|AKIA~Q7X2M4N6P8R0T3V5|"),
    Shape(r"gh[pousr]_[A-Za-z0-9]{16}\w*", "|ghp_~a1B2c3D4e5F6g7H8i9J0|"),
    Shape(OWN_TOKEN_START + "[0-9a-f]{56}", f"|{OWN_TOKEN_START}~{'a1b2c3d' * 8}|"),
    Shape(r"github_pat_\w{20,}", "|github_pat_~11AAB2c3D4e5F6g7H8_i9J0|"),
    Shape(r"\bgl(?:pat|ptt|rt|dt|cbt|oas)-[\w.-]{19,}\w", "|glpat-~a1B2c3D4e5F6g7H8i9J0|"),
    Shape(r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}", "|xoxb-~1234-5678-a1B2c3D4|"),
    Shape(r"hooks\.slack\.com/(?:services|workflows)/([\w/]{16,})", "hooks.slack.com/services/|T01/B02/a1B2c3D4e5|"),
    Shape(r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})", "discord.com/api/webhooks/1/|a1B2c3D4e5F6g7H8i9J0|"),
    Shape(r"\bsk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|[A-Za-z0-9]{20}[\w-]*)", "|sk-ant-~api03-a1B2c3D4e5F6|"),
    Shape(r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16}\w*", "|sk_live_~a1B2c3D4e5F6g7H8|"),
    Shape(r"\b(?:AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,})", "|AIza~Sya1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q|"),
    Shape(r"\b(?:npm|hf|gsk|r8|shp(?:at|ca|pa|ss)|do[opr]_v1)_[A-Za-z0-9]{30}\w*", "|npm_~a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5|"),
    Shape(r"\b(?:xai|pplx)-[A-Za-z0-9]{40}[\w-]*", "|xai-~a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8s9T0|"),
    Shape(r"\b(?:pypi-AgE|dckr_pat_|tskey-|hv[sbr]\.|lin_api_|sntry[su]_|glsa_)[\w-]{20,}(?:\.[\w-]{20,})*", "|hvs.~a1B2c3D4e5F6g7H8i9J0|"),
    Shape(r"\bSG\.[\w-]{16,}(?:\.[\w-]{16,})+", "|SG.~a1B2c3D4e5F6g7H8.a1B2c3D4e5F6g7H8|"),
    Shape(r"\b(?:dapi[0-9a-f]{32})+\b", "|dapi~0123456789abcdef0123456789abcdef|"),
    Shape(r"\d{8,10}:AA[\w-]{33}", "|123456789:AA~a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q|"),
    Shape(r"AGE-SECRET-KEY-1[A-Z0-9]{20}[A-Z0-9-]*", "|AGE-SECRET-KEY-1~Q7X2M4N6P8R0T3V5Q7X2|"),
    Shape(r"eyJ[\w-]{8,}\.[\w-]{2,}\.[\w.-]*", "|eyJ~hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln|"),
    # A URL that has become part of a path has one slash left.
    Shape(r"""://?[^\s/:"']*:([^\s/"']+)@""", "postgres://app:|p@ss:w0rd|@db/main"),
    Shape(r"""\bhub[ \t]+(?:join|init)[ \t][^\n:]*://[^\s/:"']*:([^\n]+)@""", "mw hub join postgres://app:|un/escaped one|@db/main"),
    Shape(r"https?://?([A-Za-z0-9_-]{20,})@", "https://|a1B2c3D4e5F6g7H8i9J0|@example.com/repo"),
    Shape(r"[?&](?i:sig|(?:x-amz-|x-goog-)?signature)=([\w%+/=-]{16,})", "/file?sig=|a1B2c3D4e5F6g7H8%3D|&se=1"),
    Shape(
        rf"""{_AUTHORIZATION}\\?["']?[ \t]*[:=][ \t]*\\?["']?(?i:basic|bearer|token|negotiate|ntlm|api-?key|bot)"""
        r"""[ \t]+([^\s"'\\$<][^\s"'\\]*)""",
        "-H 'Authorization: Basic |dXNlcjpwYXNz|' -v",
    ),
    Shape(
        rf"{_AUTHORIZATION}:[ \t]*(?i:digest|oauth|aws4-hmac-sha256|sharedkey)[ \t]+([^\n']+)",
        "Authorization: Digest |username=a, response=6629fae4|",
    ),
    Shape(r"\b(?i:bearer)[ \t]+([\w.~+/-]*[0-9_.][\w.~+/=-]{6,}|[\w.~+/=-]{16,})", "sent Bearer |a1B2c3D4e5| twice"),
    Shape(r"""\b(?i:cookie)["']?:[ \t]*["']?([\w.-]+=[^\n"']+)""", "> Cookie: |sid=a1B2; theme=dark|"),
    _option(r"mysql\w*|mariadb[\w-]*", rf"-p({_WORD})", "mysql -u root -p|hunter2| shop"),
    Shape(rf"\bsshpass[ \t]+-p[ \t]*({_WORD})", "sshpass -p |hunter2| ssh -p 22 host"),
    _option(
        r"(?:docker|podman|az|oc|registry)[ \t]+login|mongo(?:sh|dump|restore)?|twine",
        rf"-p[ \t]+({_WORD})",
        "docker login -u me -p |hunter2| example.com",
    ),
    _option("(?:redis|valkey)-cli", rf"-a[ \t]+({_WORD})", "redis-cli -a |hunter2| ping"),
    _option("sqlcmd|zip|unzip|ipmitool", rf"-P[ \t]+({_WORD})", "unzip -P |hunter2| a.zip"),
    _option("ldap[a-z]+", rf"-w[ \t]+({_WORD})", "ldapsearch -w |hunter2| -b dc=x"),
    _option(
        "curl",
        r"(?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)[ \t=]*"
        rf"""(?:"[^\s:"]*:([^"\n]+)|'[^\s:']*:([^'\n]+)|[^\s:"']*:({_WORD}))""",
        "curl -su me:|hunter2| example.com",
    ),
    Shape(rf"-pass(?:in|out|word)?[ \t]+pass:({_WORD})", "openssl rsa -passin pass:|hunter2| -in a"),
    Shape(rf"\blogin[ \t]+\S+\s+password[ \t]+({_WORD})", "machine a.example login me password |hunter2|"),
    Shape(r"\b(?:(?i:identified(?: with \w+)? by|with password|encrypted password)|PASSWORD) '([^'\n]+)'", "IDENTIFIED BY '|a b|';"),
    Shape(r"<(?i:password|passphrase|secret|token|api_?key)>([^<\n$][^<\n]*)</", "<password>|a b|</password>"),
]  # fmt: skip
