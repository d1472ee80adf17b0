"""One run of the benchmark: the stores are built or found, and each is timed on a copy."""

import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from ..core.errors import MwError, UsageError
from ..core.paths import DataDir
from . import results
from .atuin import Atuin
from .cases import CASES, Case
from .desk import Desk
from .timing import Timing
from .world.building import MANIFEST, Manifest, build

SIZES = {"tenth": 0.1, "full": 1.0}
# At full scale: a store with atuin's beside it, and the copy that is timed.
_KEPT_BYTES, _COPY_BYTES = 3e9, 2.5e9


class Plan(msgspec.Struct, kw_only=True):
    # What is None comes from the kept stores, if there are any.
    seed: int | None
    scale: float | None
    sizes: Sequence[str]
    rounds: int
    only: Sequence[str]
    kept: Path | None


def chosen_cases(only: Sequence[str]) -> list[Case]:
    for text in only:
        if not any(text in case.line for case in CASES):
            raise UsageError(f"no case has {text[:60]!r} in it; `mw bench --list` lists them")
    return [case for case in CASES if not only or any(text in case.line for text in only)]


def run(plan: Plan, tell: Callable[[str], object]) -> results.Results:
    """With no rounds, it only builds."""
    cases = chosen_cases(plan.only) if plan.rounds else []
    if not shutil.which("git"):
        raise MwError("the benchmark needs git")
    with tempfile.TemporaryDirectory(prefix="mwb") as scratch:
        stores = (plan.kept or Path(scratch)).resolve()
        kept = {name: found for name in SIZES if (found := _manifest_in(stores / name))}
        seed, scale = _seed_and_scale(plan, kept)
        wanted = {name: scale * share for name, share in SIZES.items() if name in plan.sizes}
        stores.mkdir(parents=True, exist_ok=True)
        _require_room(
            stores,
            Path(scratch),
            sum(wanted[name] for name in wanted if name not in kept),
            max(wanted.values()),
        )
        sizes, times = [], []
        for name, its_scale in wanted.items():

            def say(what: str, name: str = name) -> None:
                tell(f"seed {seed}, {name}: {what}")

            manifest = kept.get(name) or _build(stores / name, seed, its_scale, say)
            say("copying")
            desk = Desk(Path(scratch, "desk"), stores / name, manifest)
            atuin = Atuin.found(stores / f"{name}-atuin") if any(case.rival for case in cases) else None
            if atuin and not atuin.was_filled_after(stores / name / MANIFEST):
                say("importing into atuin")
                atuin.fill(desk.data)
            (timing := Timing(desk, atuin, plan.rounds, say)).run(cases)
            sizes.append(results.size_of(name, manifest, desk.store_bytes, timing.bare_python))
            times.append(timing.times)
            shutil.rmtree(Path(scratch, "desk"))
        return results.judge(seed, sizes, times)


def _manifest_in(directory: Path) -> Manifest | None:
    if not os.path.lexists(directory):
        return None
    try:
        manifest = msgspec.json.decode((directory / MANIFEST).read_bytes(), type=Manifest)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        raise MwError(f"{directory} is in the way: it is not a whole store of `mw bench`") from None
    for needed in (manifest.repository, DataDir(str(directory)).store):
        if not os.path.exists(needed):
            raise MwError(f"{needed} has gone; delete {directory} to have it built again")
    return manifest


def _seed_and_scale(plan: Plan, kept: dict[str, Manifest]) -> tuple[int, float]:
    for name, manifest in kept.items():
        seed, scale = manifest.seed, round(manifest.scale / SIZES[name], 9)
        if plan.seed not in (None, seed) or plan.scale not in (None, scale):
            raise UsageError(f"the stores in {plan.kept} are of seed {seed} and scale {scale:g}")
        return seed, scale
    return int.from_bytes(os.urandom(3)) if plan.seed is None else plan.seed, plan.scale or 1.0


def _require_room(stores: Path, scratch: Path, to_build: float, largest: float) -> None:
    kept, copy = to_build * _KEPT_BYTES, largest * _COPY_BYTES
    is_one_disk = stores.stat().st_dev == scratch.stat().st_dev
    for place, size in [(stores, kept + copy)] if is_one_disk else [(stores, kept), (scratch, copy)]:
        if (free := shutil.disk_usage(place).free) < size:
            raise MwError(
                f"{place} has {free / 1e9:.1f} GB free, and needs {size / 1e9:.1f}; try a smaller --scale"
            )


def _build(directory: Path, seed: int, scale: float, say: Callable[[str], object]) -> Manifest:
    # This fails if it has appeared since it was looked for, so only what we made is removed.
    directory.mkdir(0o700)
    try:
        say("building")
        return build(directory, seed, scale, lambda share: say(f"building, {share:.0%}"))
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)
        raise
