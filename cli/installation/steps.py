"""What `mw setup` offers and `mw uninstall` undoes. A new piece of wiring joins OFFERS and REMOVALS."""

from collections.abc import Callable
from typing import NamedTuple

from ...core.amounts import parse_size
from ...core.config import load_config
from ...core.config_edit import set_value
from ...core.paths import DataDir
from ...core.settings import daemon_allowed
from ...daemon import lifetime
from ...daemon.managers import service_of
from ...hooks import wiring
from ...ipc.journal import journal_of, recordings
from . import store_file

_USUAL_QUOTA = "2GB"


class Change(NamedTuple):
    preview: list[str]
    # Returns what it did, in sentences.
    make: Callable[[], list[str]]
    question: str = ""
    # Whether Enter alone means yes. Never for something that deletes.
    suggested: bool = True


class Wishes(NamedTuple):
    quota: str | None


def _offer_recording(data: DataDir, _wishes: Wishes) -> Change | str:
    if wiring.is_on(data, "global") and not wiring.problems(data):
        return "every new terminal is recorded already"
    return _switch(data, "global", on=True)._replace(question="Record every new terminal?")


def _offer_service(data: DataDir, _wishes: Wishes) -> Change | str:
    service = service_of(data)
    if not daemon_allowed():
        return "not offered, since MEMORYWHALE_NO_DAEMON=1 is set"
    if obstacle := service.obstacle():
        return f"not offered, since {obstacle}; the daemon starts by itself"
    if service.runs_this_mw():
        return f"installed already, as {service.definition}"

    def install() -> list[str]:
        service.install()
        return [f"wrote {service.definition}"]

    preview = [f"would write {service.definition}, so that {service.manager} keeps the daemon running"]
    return Change(preview, install, "Install the service?")


def _offer_quota(data: DataDir, wishes: Wishes) -> Change | str:
    quota = wishes.quota or _USUAL_QUOTA
    if not wishes.quota:
        if current := load_config(data.config).retention.max_size:
            return f"set already, to {current}"
        if store_file.size(data) > parse_size(quota):
            return f"not offered, since {quota} would delete recordings at once; --quota SIZE sets one"

    def limit() -> list[str]:
        set_value(data.config, "retention.max_size", quota)
        return [f"set retention.max_size to {quota}"]

    preview = [
        f"would set retention.max_size in {data.config}: past {quota}, the oldest recordings are deleted"
    ]
    return Change(preview, limit, f"Keep the store under {quota}?", suggested=False)


def _switch(data: DataDir, feature: str, *, on: bool) -> Change:
    return Change(wiring.preview(data, feature, on=on), lambda: wiring.switch(data, feature, on=on))


def _remove_feature(feature: str) -> Callable[[DataDir], Change | None]:
    return lambda data: _switch(data, feature, on=False) if wiring.is_on(data, feature) else None


def _remove_service(data: DataDir) -> Change | None:
    service = service_of(data)

    def remove() -> list[str]:
        service.uninstall()
        return [f"removed {service.definition}"]

    return Change([f"would remove {service.definition}"], remove) if service.is_installed() else None


def _stop_daemon(data: DataDir) -> Change | None:
    def stop() -> list[str]:
        lifetime.stop(data)
        return ["stopped the daemon"]

    return Change(["would stop the daemon"], stop) if lifetime.is_locked(data) else None


def what_stays(data: DataDir) -> list[str]:
    notes = [f"the recordings stay in {data.root}; --purge deletes them"] if store_file.size(data) else []
    if any(journal_of(data, uid).is_alive() for uid in recordings(data)):
        notes.append("terminals that are open now go on recording until they are closed")
    return notes


# Each returns a change, or says why there is none.
OFFERS: dict[str, Callable[[DataDir, Wishes], Change | str]] = {
    "recording": _offer_recording,
    "service": _offer_service,
    "quota": _offer_quota,
}
REMOVALS: dict[str, Callable[[DataDir], Change | None]] = {
    "recording": _remove_feature("global"),
    "hooks": _remove_feature("hooks"),
    "service": _remove_service,
    "daemon": _stop_daemon,
}
