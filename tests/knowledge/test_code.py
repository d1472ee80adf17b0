"""In the samples, a comment `=> NAME OUTCOME` says how the call of NAME on that line must come out.

An outcome is a reason, with the callee's file and name if it is resolved, or `?` if it is ambiguous.
"""

import re
import sys

import msgspec
import pytest

SAMPLES = {
    "python": """
--- src/shop/__init__.py
from . import cart
from .util import *
--- src/shop/util.py
def helper(): ...
def twice(): ...
if FAST:
    def twice(): ...
class Base:
    def save(self): ...
    def hook(self): ...
    def run(self):
        self.save()  # => save scope util.py:Base.save
        self.hook()  # => hook definitions ?
        save()  # => save outside
    @staticmethod
    def apart(self):
        self.save()  # => save receiver ?
--- src/shop/cart.py
import os, shop.util
from .util import Base, helper as aid, twice
from requests import get
class Cart(Base):
    def hook(self, item, get=None):
        super().hook()  # => hook import util.py:Base.hook
        self.save()  # => save import util.py:Base.save
        item.save()  # => save receiver ?
        Cart().run()  # => run receiver ?
        item.missing()  # => missing receiver
        get()  # => get variable
        aid()  # => aid import util.py:helper
        [aid() for aid in item]  # => aid variable
        twice()  # => twice definitions ?
        shop.util.helper()  # => helper import util.py:helper
        os.helper()  # => helper outside
def outer():
    def aid(): ...
    aid()  # => aid scope cart.py:outer.aid
    get("helper()")  # => get outside
--- tests/test_it.py
from shop import cart, helper
helper()  # => helper import util.py:helper
cart.Cart()  # => Cart import cart.py:Cart
""",
    "javascript": """
--- lib/index.ts
export * from './a.js';
export { old as renamed } from './old';
function shared() {}
--- lib/a.ts
export function shared() {}
export const arrow = (x: number) => x;
export default class Store { save() {} }
--- lib/old.js
function old() {}
function hidden() {}
module.exports = { old, other: hidden };
exports.inline = function () {};
--- app.tsx
import Store, { arrow as go } from './lib/a';
import * as lib from './lib';
import { shared } from 'elsewhere';
const { other, inline } = require('./lib/old');
const View = () => <div />;
class Cart extends Store {
  add = () => this.save(); // => save import a.ts:Store.save
  static make() { this.add(); } // => add receiver ?
  run({ go }: any, item: Store) {
    go(); // => go variable
    item.save(); // => save receiver ?
    this.add(); // => add scope app.tsx:Cart.add
    later(function () { this.add(); }); // => add receiver ?
  }
}
go(1); // => go import a.ts:arrow
new Store(); // => Store import a.ts:Store
lib.shared(); // => shared import a.ts:shared
lib.renamed(); // => renamed import old.js:old
shared(); // => shared outside
other(); // => other import old.js:hidden
inline(); // => inline import old.js:inline
const page = <View />; // => View scope app.tsx:View
""",
    "go": """
--- go.mod
module example.com/shop
--- db/db.go
package db
type Conn struct{}
func Open() *Conn { return nil }
func (c *Conn) Close() {
	c.flush() // => flush scope more.go:Conn.flush
}
--- db/more.go
package db
func (c Conn) flush() {
	Open() // => Open scope db.go:Open
}
--- main.go
package main
import ("os"; "example.com/shop/db")
func helper() {}
func main() {
	os.Open("x") // => Open outside
	db := db.Open() // => Open import db.go:Open
	db.Close() // => Close receiver ?
	if true {
		var x, helper func()
		helper() // => helper variable
	}
	helper() // => helper scope main.go:helper
}
""",
    "rust": """
--- globs/src/lib.rs
mod inner { pub fn twin() {} }
fn twin() {}
mod user {
    use super::inner::*;
    fn go() { twin(); } // => twin scope lib.rs:inner.twin
}
mod tests {
    use super::*;
    fn go() { twin(); } // => twin scope lib.rs:twin
}
--- src/lib.rs
mod net;
pub mod util;
use crate::util::{self as u, parse, Conf as C};
trait Run { fn run(&self) {
    self.run(); // => run receiver ?
} }
impl C { fn load(&self) {
    self.check(); // => check import util.rs:Conf.check
    Self::new(); // => new import util.rs:Conf.new
    check(); // => check outside
} }
fn start(c: C) {
    let parse = parse(); // => parse import util.rs:parse
    parse(); // => parse variable
    c.check(); // => check receiver ?
    C::load(&c); // => load scope lib.rs:C.load
    Vec::<u8>::new(); // => new outside
    net::dial::<u8>(); // => dial import mod.rs:dial
    println!("{}", u::parse()); // => parse receiver ?
}
mod tests { use super::*; fn start() {
    super::start(); // => start scope lib.rs:start
} }
--- src/util.rs
pub struct Conf;
impl Conf { pub fn new() {} pub fn check(&self) {} }
pub fn parse() {}
--- src/net/mod.rs
use super::util::*;
pub fn dial<T>() {
    parse(); // => parse import util.rs:parse
}
""",
    "c": """
--- include/list.h
char *push(int helper);
#define MAX(a, b) a
--- list.c
static void helper(void) {}
char *push(int x) { helper(); } // => helper scope list.c:helper
void lonely(void) {}
--- main.c
#include <list.h>
static void helper(void);
int main(void (*lonely)(void), struct ops *o) {
    push(1); // => push import list.c:push
    helper(); // => helper scope main.c:helper
    MAX(1, 2); // => MAX import list.h:MAX
    lonely(); // => lonely variable
    o->push(); // => push receiver ?
    puts(""); // => puts undeclared
}
static void helper(void) { lonely(); } // => lonely undeclared ?
""",
}


@pytest.fixture
def write(mw):
    mw.caller = msgspec.structs.replace(mw.caller, cwd=str(mw.box.home / "p"))
    return lambda name, text: mw.box.write(f"p/{name}", text)


def outcome(call):
    callee = call["callee"] and f" {call['callee']['path'].rpartition('/')[2]}:{call['callee']['qualified']}"
    assert bool(callee) == (call["resolution"] == "resolved")
    return call["reason"] + (callee or " ?" * (call["resolution"] == "ambiguous"))


def callers(mw, name):
    return [
        (each["caller"]["path"], each["resolution"]) for each in mw.json("code", "callers", name)["calls"]
    ]


@pytest.mark.parametrize("language", SAMPLES)
def test_calls_are_resolved_or_said_not_to_be(mw, write, language):
    _, *parts = re.split(r"(?m)^--- (.*)\n", SAMPLES[language])
    sources = dict(zip(parts[::2], parts[1::2], strict=True))
    for name, text in sources.items():
        write(name, "\ufeff" + text.replace("\n", "\r\n"))
    assert mw.json("code", "index")["with_syntax_errors"] == []
    wanted, found = {}, {}
    for name, text in sources.items():
        for number, line in enumerate(text.splitlines(), 1):
            if note := re.search(r"(?:#|//) => (\w+) (.*)", line):
                wanted[name, number, note[1]] = note[2]
                calls = mw.json("code", "callees", f"{name}:{number}")["calls"]
                calls += mw.json("code", "callers", note[1])["calls"] if not calls else []
                found |= {(name, number, x["name"]): outcome(x) for x in calls if x["line"] == number}
    assert {key: found.get(key) for key in wanted} == wanted


def test_only_changes_are_read_and_unchanged_callers_follow_them(mw, write):
    write("app.py", "from lib import work\nwork()\n")
    library = write("old.py", "def work(): ...\n")

    def index():
        done = mw.json("code", "index")
        return done["parsed"], done["removed"], callers(mw, "work")

    assert index() == (2, 0, [("app.py", "unresolved")])
    library = library.rename(library.with_name("lib.py"))
    assert index() == (1, 1, [("app.py", "resolved")])
    library.touch()
    assert index() == (0, 0, [("app.py", "resolved")])
    library.write_text("def first(): ...\ndef work(): ...\n")
    assert "1 file changed (lib.py)" in mw.call("code", "callers", "work").errors[0]
    index()
    assert mw("code", "callers", "lib.work") == "resolved  app.py:2  <module> -> work (lib.py:2, by import)\n"
    library.unlink()
    assert index() == (0, 1, [("app.py", "unresolved")])
    assert [(x["type"], x["status"]) for x in mw.json("asset", "list")] == [("code_graph", "candidate")]
    mw("code", "index", "--remove")
    assert "mw code index" in mw.refusal("code", "search", "work")
    assert [mw.count(f"code_{table}") for table in ("symbols", "references", "links", "calls")] == [0] * 4


def test_impact_follows_certain_calls_and_marks_the_others(mw, write):
    lines = ["a(): c()", "b(): a()", "c(x): b(); x.a()", "maybe(x): x.a()", "beyond(): maybe()"]
    write("m.py", "".join(f"def {line}\n" for line in lines))
    mw("code", "index")

    def reached(*options):
        found = mw.json("code", "impact", "a", *options)["affected"]
        return " ".join(
            f"{x['symbol']['name']}{x['depth']}{'?' * (x['resolution'] != 'resolved')}" for x in found
        )

    assert reached() == "a0 b1 c2 maybe1?"
    assert reached("--ambiguous") == "a0 b1 c2 maybe1? beyond2?"
    assert reached("--depth", "1") == "a0 b1 c1? maybe1?"
    assert mw.json("code", "impact", "a", "--limit", "1")["truncated"]
    assert [x["name"] for x in mw.json("code", "search", "B")["symbols"]] == ["b", "maybe", "beyond"]
    assert mw.json("code", "search", "%")["symbols"] == []
    assert "no symbol 'nothing'" in mw.refusal("code", "callees", "nothing")


def test_a_constructor_is_called_through_its_class(mw, write):
    write("m.py", "class A:\n    def __init__(self): ...\nclass B: ...\nA()\nB()\n")
    mw("code", "index")
    assert [each["line"] for each in mw.json("code", "callers", "A.__init__")["calls"]] == [4]


def test_what_is_ignored_private_or_source_text_is_not_stored(mw, write):
    secret, root = "ghp_" + "a1B2" * 9, mw.box.home / "p"
    write("a.py", f"def kept(key='wombat-default'):\n    'wombat-doc'\n    {secret}('wombat-argument')\n")
    for name in ("built/b.py", "private/c.py", "../elsewhere.py"):
        write(name, "def wombat(): ...\n")
    write(".gitignore", "built/\n")
    write("private/.mwignore", 'capture = "off"\n')
    write("huge.js", "x" * (3 << 20))
    (root / "link.py").symlink_to("../elsewhere.py")
    write(".gitattributes", "*.py filter=spy\n")
    spy = "touch ran; cat"
    for command in (["init", "-q"], ["add", "a.py"], ["config", "core.fsmonitor", spy]):
        mw.box.text("git", *command, cwd=root)
    mw.box.text("git", "config", "filter.spy.clean", spy, cwd=root)
    (root / "a.py").touch()
    done = mw.json("code", "index")
    assert (done["files"], list(done["skipped"])) == (1, ["huge.js"])
    assert not (mw.holds("wombat") or mw.holds(secret) or (root / "ran").exists())
    assert "capture is off" in mw.refusal("code", "index", "private")
    assert mw.json("code", "index", "..")["files"] == 2
    assert mw.json("code", "index", "built")["files"] == 1


def test_queries_need_no_tree_sitter_and_the_daemon_answers_them(box):
    box.write("m.py", "def a(): ...\na()\n")
    launch = "import sys; sys.modules['tree_sitter'] = None; from memorywhale.cli.launch import mw; mw()"
    without, alone = (sys.executable, "-c", launch, "code"), {"MEMORYWHALE_NO_DAEMON": "1"}
    assert "pip install '.[code]'" in box.refusal(*without, "index", env=alone)
    box.text("mw", "code", "index", env=alone)
    answer = box.text(*without, "callers", "a", env=alone)
    box.text("mw", "daemon", "start")
    assert answer == box.text("mw", "code", "callers", "a") and "by scope" in answer
