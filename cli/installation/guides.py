"""`mw integrate` for the clients whose files we do not edit."""

import shlex
from collections.abc import Callable

from ...core.paths import DATA_DIR_VARIABLE
from ...core.wording import harmless
from ...hooks.integrations import delphin
from ...hooks.integrations.clients import NAME
from ...hooks.integrations.own_files import SHIPPED
from ..call import Call


def _guide_delphin(call: Call, as_json: bool) -> None:
    version = delphin.usable_version()
    if as_json:
        call.print_json({"ok": True, "version": version, "command": delphin.COMMAND})
    else:
        call.print(f"Delphin {version} works with mw. Start your agent through it:\n  {delphin.COMMAND}")


def _guide_codewhale(call: Call, as_json: bool) -> None:
    plugins = [str(SHIPPED / "codewhale" / name) for name in (NAME, f"{NAME}-capture")]
    if as_json:
        call.print_json({"ok": True, "plugins": plugins})
    else:
        steps = [
            "mkdir -p ~/.codewhale/plugins",
            # Codewhale refuses links, and some installers make the package's files hard links.
            *(f"cp -R {shlex.quote(plugin)} ~/.codewhale/plugins/" for plugin in plugins),
            f"export {DATA_DIR_VARIABLE}={shlex.quote(call.data.root)}",
        ]
        call.print("Codewhale has no installer. The first plugin searches, and the second records:")
        for step in steps:
            call.print(f"  {harmless(step)}")
        call.print("Then start it with that variable set and its hooks on, and `/plugin enable` each.")


GUIDES: dict[str, Callable[[Call, bool], None]] = {"delphin": _guide_delphin, "codewhale": _guide_codewhale}
