"""Three weeks of work on three projects."""

from ...knowledge.decisions.records import Details
from . import outputs as out
from .stage import Stage

_API, _SHOP, _HUB = "orders-api", "storefront", "sensor-hub"
_CLAUDE, _CODEX = ("claude", "claude-sonnet-4-5"), ("codex", "gpt-5-codex")
_MIGRATE, _BUILD = "python -m orders migrate", "npm run build"
_CHECKS = {
    _API: ("pytest", out.tests_pass(48), "orders/routes.py"),
    _SHOP: (_BUILD, out.BUILT, "src/App.tsx"),
    _HUB: ("cargo build --release", out.COMPILED, "src/main.rs"),
}


def tell(stage: Stage) -> None:
    with stage.terminal(20.1, _API, "Set up the orders service"):
        no_yaml = _install_yaml(stage)
        stage.run("pytest", *out.tests_pass(48))
    _routine(stage, 19.2, _API, "Add refund reasons", 3)
    _routine(stage, 18.1, _SHOP, "Show delivery dates", 2)
    with stage.terminal(17.1, _HUB, "First build on the new laptop"):
        no_openssl = stage.run("cargo build --release", *out.NO_OPENSSL)
        stage.run("sudo apt install libssl-dev", *out.OPENSSL_INSTALLED)
        stage.run("cargo build --release", *out.COMPILED)
    stage.remember("openssl-sys needs libssl-dev on a fresh Debian install.", fixes=no_openssl)
    _chat(
        stage, 16.2, _HUB, _CODEX, "Reconnect when the broker restarts", "It now retries, up to 30 s apart."
    )
    with stage.terminal(14.1, _API, "Migrate after a reboot"):
        no_database = _start_database(stage)
    stage.remember(
        "Postgres does not start with the laptop: docker compose up -d postgres.", fixes=no_database
    )
    _routine(stage, 13.1, _API, "Page the list of orders", 4)
    _chat(stage, 12.2, _API, _CLAUDE, "Export invoices as CSV", "The export streams, so any size will do.")
    _coupons(stage)
    _routine(stage, 10.1, _HUB, "Batch the readings", 2)
    _chat(stage, 9.2, _SHOP, _CLAUDE, "Make the cart work on a phone", "Below 600 px the cart is one column.")
    with stage.terminal(7.1, _API, "Rebuild the virtual environment"):
        stage.run("python -m venv --clear .venv", seconds=2)
        stage.hinted(_install_yaml(stage), no_yaml)
    _routine(stage, 6.2, _SHOP, "Load product images lazily", 3)
    _routine(stage, 5.1, _HUB, "Log dropped readings", 1)
    _chat(
        stage, 4.2, _API, _CODEX, "Check settings.yaml at start-up", "An unknown key now stops the service."
    )
    stage.remember("Staging reads settings.yaml only at start-up; restart it after a change.", agent="codex")
    _routine(stage, 3.1, _API, "Index orders by customer", 3)
    _chat(stage, 1.2, _SHOP, _CLAUDE, "Remember the last address", "Checkout now fills it in.")
    _rounding(stage, no_database)


def _install_yaml(stage: Stage) -> int:
    failed = stage.run(_MIGRATE, *out.NO_YAML)
    stage.run("pip install pyyaml", *out.YAML_INSTALLED)
    stage.run(_MIGRATE, *out.MIGRATED)
    return failed


def _start_database(stage: Stage) -> int:
    failed = stage.run(_MIGRATE, *out.NO_DATABASE)
    stage.run("docker compose up -d postgres", *out.DATABASE_STARTED)
    stage.run(_MIGRATE, *out.MIGRATED)
    return failed


def _routine(stage: Stage, days_ago: float, project: str, task: str, rounds: int) -> None:
    command, result, path = _CHECKS[project]
    with stage.terminal(days_ago, project, task):
        stage.run("git pull", "Already up to date.", seconds=0.7)
        for _ in range(rounds):
            stage.run(command, *result)
        _commit(stage, task, path)


def _commit(stage: Stage, message: str, path: str) -> None:
    stage.run("git status --short", *out.changed(path, "CHANGELOG.md"))
    stage.run(f'git commit -am "{message}"', *out.committed(message))


def _chat(
    stage: Stage, days_ago: float, project: str, agent: tuple[str, str], task: str, result: str
) -> None:
    command, checked, path = _CHECKS[project]
    with stage.conversation(days_ago, project, *agent, task):
        stage.ask(f"{task}, and check that nothing else breaks.")
        stage.answer(f"I'll start from {path}.")
        stage.agent_runs("git status --short", *out.changed(path))
        stage.agent_runs(command, *checked)
        stage.answer(f"Done. {result} `{command}` passes.")


def _coupons(stage: Stage) -> None:
    with stage.conversation(11.1, _SHOP, *_CLAUDE, "Fix the build after adding coupons"):
        stage.ask("The build has been failing since coupons became optional. Can you fix it?")
        stage.agent_runs(_BUILD, *out.TYPE_ERROR)
        stage.answer("`amountDue` assumes that every cart has a coupon. Without one, the saving should be 0.")
        stage.agent_edits(
            "src/cart.ts", *map(out.CART.format, ("cart.coupon.amount", "cart.coupon?.amount ?? 0"))
        )
        stage.agent_runs(_BUILD, *out.BUILT)
        stage.answer("The build passes, and a cart without a coupon is charged its subtotal.")


def _rounding(stage: Stage, no_database: int) -> None:
    with stage.terminal(0.08, _API, "Invoice totals are a cent short"):
        stage.run("git pull", "Already up to date.", seconds=0.7)
        stage.hinted(_start_database(stage), no_database)
        failed = stage.run("pytest", *out.ROUNDING)
        stage.run(
            "grep -rn quantize orders",
            "<blue>orders/invoices.py</>:4:    return amount.<red>quantize</>(CENT)",
        )
        retry = stage.run("pytest", *out.tests_pass(52))
        stage.edited(failed, retry, "orders/invoices.py", *map(out.TOTAL.format, ("", ", ROUND_HALF_UP")))
        _commit(stage, "Round invoice totals half up", "orders/invoices.py")
    stage.remember("Decimal.quantize rounds half to even unless it is told otherwise.", fixes=failed)
    stage.decide(
        Details(
            key="mem_demo",
            updated_at=0,
            source="cli",
            intent="Make invoice totals agree with the payment provider",
            decision="Round once, on the total, and half up",
            why="The provider rounds the total half up, so any other rule leaves some invoices a cent apart",
            alternatives_rejected=["Round each line: the error grows with the number of lines"],
            risks=["Invoices that were already sent keep their old totals"],
            files=["orders/invoices.py"],
            tags=["money"],
        )
    )
