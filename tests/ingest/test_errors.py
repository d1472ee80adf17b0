"""Which line is the error, and when two errors are the same."""

import random
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from memorywhale.ingest.errors import MOST_ERRORS, find_errors, gist_of


def traceback(source, exception, file="/srv/app/main.py"):
    return f'Traceback (most recent call last):\n  File "{file}", line 3, in run\n    {source}\n{exception}\n'


def gists(text, failed=True):
    return [error.gist for error in find_errors(text.encode(), failed=failed)]


CAUSED = "\nThe above exception was the direct cause of the following exception:\n\n"
MAKE_FAILED = "make: *** [Makefile:2: all] Error 1\n"
# Each output has one error. Those in SURE count whatever the exit code.
SURE = {
    "yaml.h: no such file or directory": "gcc -c error.c\nsrc/a.c:1:10: fatal error: yaml.h: No such file or directory\n    1 | #include <yaml.h>\n      |          ^~~~~~~~\ncompilation terminated.\n" + MAKE_FAILED,
    "expected ; at end of declaration @ int x = 1": "b.c:1:5: warning: unused error [-Wunused]\nb.c:2:12: error: expected ';' at end of declaration\n  int x = 1\n           ^\n1 error generated.\n",
    "undefined reference to cbrt": "/usr/bin/ld: /tmp/ccQXsGYx.o: in function `main':\nc.c:(.text+0xa): undefined reference to `cbrt'\ncollect2: error: ld returned 1 exit status\n",
    "cannot find -lz": "error: linking with `cc` failed: exit status: 1\n  = note: /usr/bin/ld: cannot find -lz: No such file or directory\n",
    "no rule to make target docs": "make[1]: *** No rule to make target 'docs'.  Stop.\n" + MAKE_FAILED,
    "make: *** [all] error 1 @ run configure first": "Run configure first\n" + MAKE_FAILED,
    "could not find bison": "CMake Error at /usr/share/cmake/F.cmake:230 (message):\n  Could NOT find BISON (missing: BISON_EXECUTABLE)\n-- Configuring incomplete, errors occurred!\n",
    "cannot find source file @ no.c": "CMake Error at CMakeLists.txt:3 (add_executable):\n  Cannot find source file:\n\n    no.c\n",
    "mismatched types @ let x: i32 = a;": 'error[E0308]: mismatched types\n --> src/main.rs:3:15\n  |\n3 |  let x: i32 = "a";\n  |\nerror: could not compile `x` (bin "x") due to 1 previous error\n',
    "assertion left == right failed @ tests::adds": "test tests::adds ... FAILED\nthread 'tests::adds' (20614) panicked at src/lib.rs:1:57:\nassertion `left == right` failed\nerror: test failed, to rerun pass `--lib`\n",
    "undefined: serve": "# m\n./m.go:3:22: undefined: serve\n",
    "panic: assignment to entry in nil map @ main.fill": "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.fill()\n\t/srv/m.go:2 +0x9\nexit status 2\n",
    "indexerror: list index out of range @ rows[0]": traceback("rows[0]", "IndexError: list index out of range"),
    "app.misconfigured: the secret must not be empty": traceback("go()", "app.Misconfigured: The secret must not be empty."),
    "runtimeerror: cannot start @ keyerror: port c[port]": traceback("c['port']", "KeyError: 'port'") + CAUSED + traceback("raise", "RuntimeError: cannot start"),
    "assert 1 == 2 @ test_sum": '____ test_sum ____\n    """\n    ValueError: if it is bad\n    """\n>       assert x == 2\nE       assert 1 == 2\n\ntest_x.py:4: AssertionError\nFAILED test_x.py::test_sum - assert 1 == 2\n=== 1 failed in 0.02s ===\n',
    "no matching distribution found for foo==1.2": "ERROR: Could not find a version that satisfies the requirement foo==1.2 (from versions: none)\nERROR: No matching distribution found for foo==1.2\n",
    "python.h: no such file or directory": "  error: subprocess-exited-with-error\n      x.c:6:10: fatal error: Python.h: No such file or directory\n      error: command '/usr/bin/gcc' failed with exit code 1\n  ERROR: Failed building wheel for x\n",
    "cannot find package lodash": "  throw new ERR_MODULE_NOT_FOUND(name);\n        ^\n\nError [ERR_MODULE_NOT_FOUND]: Cannot find package 'lodash' imported from /srv/m.mjs\n    at resolve (node:internal/modules/esm/resolve:873:9)\n",
    "missing script: dev": '\u2819npm error Missing script: "dev"\nnpm error\nnpm error Did you mean this?\nnpm error A complete log of this run can be found in: /x.log\n',
    "cannot find name fetch": "t.ts(3,1): error TS2304: Cannot find name 'fetch'.\n",
    "cannot find symbol @ class list": "A.java:2: error: cannot find symbol\n  List<String> x;\n  ^\n  symbol:   class List\n  location: class A\n1 error\n",
    "java.lang.classnotfoundexception: org.pg.driver": 'Exception in thread "main" java.lang.RuntimeException: no\n\tat B.main(B.java:1)\nCaused by: java.lang.ClassNotFoundException: org.pg.Driver\n',
    "bind for 0.0.0.0:8080 failed: port is already allocated": "docker: Error response from daemon: driver failed programming external connectivity on endpoint nice_bell (3f2a9c1b7d3f): Bind for 0.0.0.0:8080 failed: port is already allocated.\n",
    "unable to locate package foo": 'E: Unable to locate package foo\nERROR: failed to solve: process "/bin/sh -c apt-get install foo" did not complete successfully: exit code: 100\n',
    "[rejected] (fetch first)": " ! [rejected]        main -> main (fetch first)\nerror: failed to push some refs to '/srv/x.git'\nhint: Updates were rejected\n",
    "git@example.com: permission denied (publickey)": "git@example.com: Permission denied (publickey).\nfatal: Could not read from remote repository.\n",
    "cargo: command not found": "./build.sh: line 3: cargo: command not found\n",
}  # fmt: skip
OF_ANY_PROGRAM = {
    "could not reach db:5432 after <time>": "starting\nERROR could not reach db:5432 after 3.2s\nbye\n",
    "the licence for acme has expired": "reading error.log\nthe licence for acme has expired\ncleaning up\n",
    "no stash entries found": "No stash entries found.\n",
}
SAMPLES = SURE | OF_ANY_PROGRAM


@pytest.mark.parametrize("gist", SAMPLES)
def test_the_real_error_is_found_under_any_prefix_and_line_ending(gist):
    text = SAMPLES[gist]
    for prefix in ("", "web_1  | ", "#8 0.42 ", "2026-03-01T10:11:12.123Z "):
        assert gists("".join(prefix + line for line in text.splitlines(True))) == [gist]
    assert gists(text.expandtabs().replace("\n", "\r\n")) == [gist]
    assert gists(text, failed=False) == [gist] * (gist in SURE)


@pytest.mark.parametrize("gist", SAMPLES)
def test_its_line_alone_and_quoted_in_prose_gives_the_same_gist(gist):
    (error,) = find_errors(SAMPLES[gist].encode(), failed=True)
    message = gist.partition(" @ ")[0]
    for prefix in ("", "  \u23bf  ", "\u2502 Error: "):
        assert [each.partition(" @ ")[0] for each in gists(prefix + error.line)] == [message]
    assert message in gist_of(f'If you see "{error.line}", ask Ana.')


@pytest.mark.parametrize("lines", [
    ("bash: cargo: command not found", "zsh: command not found: cargo", "sh: 1: cargo: not found", "fish: Unknown command: cargo", "make: cargo: No such file or directory", "Command 'cargo' not found, but can be installed with:"),
    ("bash: ./x.sh: Permission denied", "zsh: permission denied: ./x.sh", "dash: 1: /srv/x.sh: Permission denied"),
    ("a.c:1:2: error: \u2018n\u2019 undeclared (first use in this function)", "/b/c.c:9:1: error: 'n' undeclared (first use in this function); did you mean 'm'?", "d.c:3:3: error: use of undeclared identifier 'n'"),
    ("ModuleNotFoundError: No module named 'yaml'", "/usr/bin/python3: No module named yaml", "E   ModuleNotFoundError: No module named 'yaml'"),
    ("error: job 3f2a9c1b7d (pid 71) at 0x7f12345678 lost /tmp/tmpab12cd_x/a.db at 10:11:12 after 3ms", "error: job 99ee0c1b11 (pid 5) at 0x55aa345000 lost /var/a.db at 23:00:01 after 1.5s"),
    ("jq: error (at a.json:0): Cannot index array", "jq: error (at <stdin>:12): Cannot index array"),
    ("bash: .venv/bin/serve: Permission denied", "bash: ./.venv/bin/serve: Permission denied"),
    ("fatal: The current branch a has no upstream branch.", "fatal: The current branch fix/b has no upstream branch."),
])  # fmt: skip
def test_one_error_in_other_words_and_places(lines):
    assert len({gist for line in lines for (gist,) in [gists(line)]}) == 1


@pytest.mark.parametrize(("form", "one", "other"), [
    ("ModuleNotFoundError: No module named '{}'", "yaml", "torch"),
    ("a.c:1:1: fatal error: {}/ssl.h: No such file or directory", "openssl", "mbedtls"),
    ("FileNotFoundError: [Errno 2] No such file or directory: '/srv/{}'", "a.csv", "b.csv"),
    ("Error: Cannot find module '{}/core'", "@babel", "@angular"),
    ("Error: listen EADDRINUSE: address already in use :::{}", "3000", "3001"),
    ("ssh: connect to host {} port 22: Connection refused", "10.0.0.1", "10.0.0.2"),
    ("curl: (22) The requested URL returned error: {}", "403", "404"),
    ("ERROR: No matching distribution found for x=={}", "1.2", "1.3"),
    ("m.go:2:8: no required module provides package example.com/{}/v2; to add it:", "a", "b"),
    ("A.java:2: error: cannot find symbol\n  x\n  ^\n  symbol:   class {}", "List", "Map"),
    ("Error: Cannot find module '/a/node_modules/{}/dist/index.js'. Please verify", "@a/shared", "@a/schema"),
    ("conf line 3: {}\nconf: terminating, 1 bad configuration options", "no argument", "extra arguments"),
    ("node:internal/url:8\n  parse(input);\n  ^\n\nTypeError: Invalid URL\n    at f (/a/b.js:1:2) {{\n  code: 'X',\n  input: '{}'\n}}", "undefined", "v1"),
    (traceback("{}", "AssertionError"), "assert ready", "assert done"),
    (traceback("connect()", "ConnectionRefusedError: [Errno 111] Connection refused") + CAUSED + traceback("get()", "http.ConnectionError: no answer on {}"), "db:80", "db:81"),
])  # fmt: skip
def test_near_misses_share_nothing(form, one, other):
    first, second = gists(form.format(one)), gists(form.format(other))
    assert first
    assert second
    assert not set(first) & set(second)


@pytest.mark.parametrize(("text", "specific", "subjects", "files"), [
    (SURE["yaml.h: no such file or directory"], True, ("yaml.h",), ("src/a.c",)),
    (traceback("env['DB_URL']", "KeyError: 'DB_URL'"), True, ("db_url",), ("/srv/app/main.py",)),
    (traceback("row['id']", "KeyError: 'id'"), False, (), ("/srv/app/main.py",)),
    (SURE["cannot find symbol @ class list"], True, ("list",), ("A.java",)),
    (SURE["mismatched types @ let x: i32 = a;"], False, (), ("src/main.rs",)),
    ("SyntaxError: invalid syntax", False, (), ()),
    ("run.sh: line 3: 123 Segmentation fault      (core dumped) ./a.out", False, (), ()),
    (MAKE_FAILED, False, (), ()),
])  # fmt: skip
def test_what_an_error_says_of_its_cause(text, specific, subjects, files):
    (error,) = find_errors(text.encode(), failed=True)
    assert (error.specific, error.subjects, error.files) == (specific, subjects, files)


@pytest.mark.parametrize("text", [
    "", "\n\n", "42\n", "^C\n", "1c1\n< one line\n---\n> another line\n",
    "built src/error.c, 0 errors\n",
    "a.c:5:10: warning: cannot tell the error\n    5 | int error = fail();\n",
    "^C" + traceback("sleep(9)", "KeyboardInterrupt"),
    traceback("c['a']", "KeyError: 'a'") + CAUSED + traceback("sleep(9)", "KeyboardInterrupt"),
    "make: *** [Makefile:2: all] Interrupt\n",
    "cc -Werror=all -c error.c -o error.o\n" * 50,
])  # fmt: skip
def test_no_evidence_is_no_error(text):
    assert gists(text) == []


def test_source_and_prose_that_mention_errors_do_not_count_after_a_success():
    text = 'app.py:3:    raise ValueError("no")\n    ValueError: if it is bad\n    error: str\nFix a fatal error\n'
    assert gists(text, failed=False) == []


def test_errors_of_real_programs(tmp_path):
    def run(folder, program):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.py").write_text(program)
        command = [sys.executable, tmp_path / folder / f"{folder}.py"]
        return gists(subprocess.run(command, capture_output=True, text=True).stderr)

    program = "import json\njson.loads('x')\n"
    assert run("a", program) == run("b", "\n\n" + program) != run("c", program.replace("x", "y"))
    wrapped = "try:\n import no_such\nexcept ImportError as e:\n raise RuntimeError('no') from e"
    assert run("d", wrapped) == ["no module named no_such", "runtimeerror: no @ no module named no_such"]


def test_the_choice_among_many_errors_does_not_depend_on_their_order():
    lines = [f"a.c:{n % 20}:1: error: 'name_{n % 20}' undeclared" for n in range(40)]
    first = gists("\n".join(lines))
    random.Random(1).shuffle(lines)
    assert first == [f"name_{n} undeclared" for n in range(MOST_ERRORS)]
    assert set(gists("\n".join(lines))) == set(first)


def test_an_error_is_found_amid_lines_that_only_sound_like_one():
    noise = "".join(f"skipping the missing {n:x} part\n" for n in range(20_000))
    assert gists(noise + SURE["undefined reference to cbrt"] + noise) == ["undefined reference to cbrt"]


@pytest.mark.parametrize("unit", ["error: x ", "a.c:1:1: error: {} undeclared\n", "error: {} " + "a:1: " * 130 + "undefined reference is not defined\n"])  # fmt: skip
def test_the_work_is_bounded_whatever_the_text(unit):
    text = "".join(unit.format(f"{n:x}") for n in range(2000)).encode()
    text *= (30 << 20) // len(text)
    began = time.process_time()
    assert 1 <= len(find_errors(text, failed=True)) <= MOST_ERRORS
    assert time.process_time() - began < 1


@settings(max_examples=150)
@given(st.lists(st.sampled_from("".join(SURE.values()).encode().splitlines(True)) | st.binary(max_size=9)))
def test_any_mix_of_lines_and_bytes_gives_well_formed_errors(pieces):
    errors = find_errors(b"".join(pieces), failed=True)
    assert len({error.fingerprint for error in errors}) == len(errors) <= MOST_ERRORS
    assert all(error.gist and error.gist.count(" @ ") <= 1 and len(error.line) <= 300 for error in errors)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "Can't locate A.pm in @INC (@INC contains: /a) at a.pl line 1.",
            "Can't locate A.pm in @INC at b.pl line 2.",
        ),
        ("a.py: error: the option --region is needed", "b.py: error: the option --region is needed"),
        ("error: cannot lock ref 'refs/remotes/origin/a'", "error: cannot lock ref 'refs/remotes/up/b/c'"),
        (
            "a.go:1:2: cannot range over 3: requires go1.22 or later",
            "b.go:1:2: cannot range over n: requires go1.22 or later",
        ),
        ("go: inconsistent vendoring in /src/shop:", "go: inconsistent vendoring in /src/shop-2:"),
        (
            "/usr/bin/ld: /tmp/ccAbC123.o: relocation R_X86_64_PC32 is bad",
            "/usr/bin/ld: a.o: relocation R_X86_64_PC32 is bad",
        ),
        ('Load key "out/deploy_key": bad permissions', 'Load key "/srv/a/deploy_key": bad permissions'),
        (
            "go: cannot find main module, but found .git/config in /a",
            "go: cannot find main module, but found .git/config in /b",
        ),
        (
            "gzip: stdin: not in gzip format\ntar: Error is not recoverable: exiting now",
            "gzip: stdin: not in gzip format",
        ),
    ],
)
def test_circumstances_are_left_out_of_a_known_cause(one, other):
    (first,), (second,) = (find_errors(each.encode(), failed=True) for each in (one, other))
    assert (first.gist, first.specific) == (second.gist, True)
