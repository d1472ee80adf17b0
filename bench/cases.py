"""What is timed. A name in braces is drawn anew each round: see samples.py.

A line is a command, `mcp TOOL ARGUMENTS`, or an HTTP method and path. After `<` comes its input,
after `@` the terminal that it is typed in, and after `|` the command by which atuin does the same job.
"""

from typing import Literal, NamedTuple

# A query has a target for its time. A job writes, or does not use the store. A sweep reads all of it.
Kind = Literal["query", "job", "sweep"]

# The searches whose geometric mean is compared with atuin's.
_RIVALLED = """
mw search --limit 20 {rare} | search --limit 20 {rare}
mw search --limit 20 {common} | search --limit 20 {common}
mw search --limit 20 {typed}... | search --limit 20 {typed}...
mw search --limit 20 {absent} | search --limit 20 {absent}
"""
_SEARCHES = """
{common} {common2};{usual};{common} {usual};{error}...;{error_end}... yesterday;'"{common} {usual}"';{prefix}
{typo};{habit}...;{common}?;{question};{common} --project {project};{common} --cwd {directory}
{common} --failed;{common} --since {age};{common} agent:codex;{common} after:{day} before:{day}
{common} source:note;{common} source:conversation;--failed;--project {project};before:{day};{usual} --explain
"""
_QUERIES = """
history --limit 20 | search --limit 20;history --failed;last @{terminal} | history last
last --failed @{troubled};stats | stats;list;list --project {project};show c:{run};show s:{session}
show n:{lesson};timeline;timeline --project {project} --before {day};compare {run} {failed}
explain c:{run} {common};recall;pet;fix;fix c:{failed};hint -- {error};hint -- {absent};git-fix {git_failure}
context;context project:{project};context --last-error;agent {session};picker list;picker list {prefix}
picker list --scope directory {common};chats;chats --cwd {root} --source codex;chat {chat};chat {turn};usage
usage --by model;usage --by project --since {day};memory list;memory list --project {project};memory pending
links n:{lesson};feedback list n:{lesson};feedback show {feedback};contradictions list;recipe list
recipe show {recipe};case list;case show {case};why {file};why {file}:2;why list;why stats;why search {common}
why search {common} {usual} --file {file};why show n:{decision};why show --commit HEAD;fact recall
fact recall 'what do I prefer' --user u1;fact recall 'staging port of {common}' --mode world_grounded
fact recall 'where is {person}' --mode associative;fact explain n:{fact};fact timeline {person};fact worlds
fact recall 'what did I prefer' --mode historical --valid-time {day};fact entities {person};skill list
skill match 'run the {common} checklist' --agent reviewer;asset list;asset loadout {common} --agent reviewer
asset manifest reviewer --query {common};code search {common};code callers {symbol};code callees {symbol}
code impact {symbol}
"""
_OTHER_QUERIES = """
mw-remember --from-hook claude < {hook_success};mw-remember --from-hook claude < {hook_failure}
mcp recent_errors;mcp get_context;mcp get_context project={project};mcp stats;mcp read_output
mcp search_memory query={common};mcp search_memory query={rare};mcp search_memory query={question}
mcp search_memory query={error};mcp similar_failures error_text={error};mcp read_output id=c:{run}
mcp read_output id=s:{session};mcp list_conversations;mcp read_conversation id={chat}
mcp search_coding_memory query={common};mcp get_commit_memory commitSha=HEAD
mcp get_file_memories filePath={file};mcp get_recent_memories;POST /mcp search_memory query={usual}
POST /mcp recent_errors
"""
_PATHS = """
/api/v1/health /api/v1/search?q={common} /api/v1/search?q={rare} /api/v1/search?q={question} /api/v1/sessions
/api/v1/memories/{memory} /api/v1/commands/{run} /api/v1/repositories /api/v1/openapi.json / /?q={common}
/?q={common}+{usual}&project={project} /?q={question} /?failed=1 /?source=note /runs/make /projects /timeline
/timeline?day={day} /project/{project} /repo/{repository} /sessions /errors /errors?order=recent /recall
/conversations /conversation/{chat} /document/{document} /usage /usage?by=model&days=365 /command/{run}
/session/{session} /session/{session}?q={common} /memory/{memory} /note/{lesson} /decisions
/decisions?q={common} /decision/{decision} /graph /review /login /colours.css /static/style.css
"""
# In order: some undo the one before.
_JOBS = """
help;status;completions bash;config show;config set fixes.hints true;config unset fixes.hints
config add capture.no_output {absent};config remove capture.no_output {listed};daemon status;global on
global status;global off;hooks install bash;hooks uninstall bash;hooks remove bash;hooks print --remote
picker on;picker status;picker off;pause --all;unpause --all;setup --dry-run;uninstall --dry-run
integrate claude --dry-run;why install --dry-run;demo;demo --remove
remember {sentence} --force;mark {sentence};memory approve {pending};memory reject {pending}
memory supersede {older_lesson} {newest_lesson};memory stale {lesson};link c:{run} n:{lesson}
unlink {newest_link}...;feedback add n:{lesson} helpful;feedback undo {newest_feedback}
recipe save --run {run} --description {sentence};recipe copy {recipe};recipe delete {newest_recipe}
case create --title {sentence} --command-ids {run};case export {case};case delete {newest_case}
fact add {sentence};why save --commit HEAD --summary-file {summary}
why edit n:{decision} --summary-file {summary};why rm n:{decision} --force;why delete n:{decision} --force
why export --repo --output {new_file};why import {newest_file}
skill create --name {absent} --description d --triggers t --instructions-json '["i"]'
skill bind {skill} --agents reviewer;skill archive {skill};asset govern {asset} --labels {absent}
asset register --type llm_wiki --name n --description d --owner o --source-type s --content-ref {absent}
profile providers;profile init --provider custom --sync-root {home};profile show;profile status;profile sync
profile refresh --no-model -n {sentence};profile harvest --no-model --dry-run;profile diff
profile prune --dry-run;handoff --ids c:{failed},s:{session} -o {new_file};ask --no-open
replay {real_run} --dry-run;play c:{run} --speed 1000;share s:{session} -o {new_file}
export --cast {session} -o {new_file};transfer {chat} --to pi --dry-run;turns --session {absent} < {said}
import {history};code index;index;index --off;rm c:{loose_run};rm n:{lesson}
"""
_OTHER_JOBS = """
mw-run true;mw-remember --exit-code 1 --stderr {error} -- make;mw-recover;mw-mcp --list-tools
mw-serve --print-token;mcp remember text={sentence}
mcp save_coding_memory files=[] intent={sentence} summary=s decision=d why={sentence}
POST /review/{pending}/approve;POST /review/{pending}/reject;POST /login token={token};POST /logout
mw-view --no-open c:{run}
"""
_SWEEPS = """
search --regex '{absent}\\d+';search --exact {absent};retention report;doctor --quick;doctor capture
audit;memory compact;prune --dry-run;index --verify;export project:{small_project} -o {new_file}
forget --yes < {absent};rm s:{loose_session};daemon restart;daemon stop;daemon start
"""
UNTIMED = {
    "they need a terminal; benchmarks/ has scripts for them": "mw, mw tui, mw tail, mw discard",
    "they do not end soon": "mw daemon run, mw bench",
    "they change the account's services": "mw daemon install, mw daemon uninstall",
    "they need an agent and its files": "mw resume",
    "they need a display": "mw-screenshot",
    "they need another machine or service": "mw push, mw pull, mw github context, mw sync-mempalace, "
    "mw hub init, mw hub join, mw hub leave, mw hub share, mw hub unshare, mw hub sync, mw hub status",
}


class Case(NamedTuple):
    line: str
    kind: Kind
    rival: str = ""

    @property
    def face(self) -> Literal["command", "mcp", "http"]:
        first = self.line.split()[0]
        # With no server to use, mw-view would leave one running.
        return "mcp" if first == "mcp" else "http" if first in ("GET", "POST", "mw-view") else "command"

    @property
    def targets(self) -> tuple[int, int] | None:
        """For the 95th percentile in milliseconds, with the daemon and without."""
        is_page = self.line.startswith("GET") and not self.line.startswith("GET /api")
        return None if self.kind != "query" else (200, 200) if is_page else (50, 250)


def _cases(table: str, kind: Kind, start: str = "") -> list[Case]:
    lines = (line.partition(" | ") for line in table.strip().replace("\n", ";").split(";"))
    return [Case(start + line, kind, rival) for line, _, rival in lines]


SEARCHES_BESIDE_ATUIN = _cases(_RIVALLED, "query")
CASES = [
    *SEARCHES_BESIDE_ATUIN,
    *_cases(_SEARCHES, "query", "mw search "),
    *_cases(_QUERIES, "query", "mw "),
    *_cases(_OTHER_QUERIES, "query"),
    *(Case(f"GET {path}", "query") for path in _PATHS.split()),
    *_cases(_JOBS, "job", "mw "),
    *_cases(_OTHER_JOBS, "job"),
    *_cases(_SWEEPS, "sweep", "mw "),
]
