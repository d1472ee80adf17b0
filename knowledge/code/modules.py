"""Which file or directory an import names, by each language's conventions. Nothing is run to find out."""

import re
from collections import defaultdict
from posixpath import basename, dirname, join, normpath, splitext

from .outline import Outline

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs")
# Each file in one of these is a crate.
_CRATE_DIRECTORIES = ("bin", "tests", "examples", "benches")


class Modules:
    """Paths are relative to the root, whose own name is `root_name`."""

    def __init__(self, outlines: dict[str, Outline], root_name: str) -> None:
        self._files = outlines
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._python_directories: set[str] = set()
        self._packages: dict[str, list[str]] = defaultdict(list)
        self._crates: dict[str, list[str]] = defaultdict(list)
        for path in outlines:
            self._by_name[basename(path)].append(path)
            directory = dirname(path)
            if path.endswith(".py"):
                parts = directory.split("/")
                self._python_directories.update("/".join(parts[: n + 1]) for n in range(len(parts)))
            if basename(path) == "__init__.py" and not (directory and self._is_package(dirname(directory))):
                self._packages[basename(directory) or root_name].append(directory)
            if f"/{path}".endswith("/src/lib.rs"):
                self._crates[(basename(dirname(directory)) or root_name).replace("-", "_")].append(path)

    def locate(self, language: str, importer: str, module: str) -> str | None:
        return getattr(self, f"_{language}")(importer, module)

    def submodule(self, package: str, name: str) -> str | None:
        """Of a Python package."""
        if package.endswith(".py") and basename(package) != "__init__.py":
            return None
        return self._python_at(join(dirname(package) if package.endswith(".py") else package, name))

    def crate(self, importer: str, name: str) -> str | None:
        """What a Rust path's first name means if the file does not bind it."""
        directory, file = dirname(importer), basename(importer)
        if name == "self::" or (name == "crate" and self._is_crate_root(importer)):
            return importer
        if name == "super":
            above = dirname(directory) if file == "mod.rs" else directory
            return self._first(
                f"{above}.rs", *(join(above, each) for each in ("mod.rs", "lib.rs", "main.rs"))
            )
        if name == "crate":
            return self._first(
                *(join(at, each) for at in _upwards(directory) for each in ("lib.rs", "main.rs"))
            )
        return _only(self._crates.get(name, []))

    def _python(self, importer: str, module: str) -> str | None:
        directory, dots = dirname(importer), len(module) - len(module.lstrip("."))
        names = [name for name in module.split(".") if name]
        if dots:
            found = normpath(join(directory, *[".."] * (dots - 1), *names))
            return self._python_at("" if found == "." else found)
        top = next((each for each in _upwards(directory) if not self._is_package(each)), None)
        roots = [] if top is None else [top, "", "src", "lib"]
        starts = [join(root, *names[:1]) for root in roots]
        if (only := _only(self._packages.get("".join(names[:1]), []))) is not None:
            starts.append(only)
        found = [each for start in starts if (each := self._python_at(join(start, *names[1:]))) is not None]
        # As in Python, a directory with no __init__.py is the last resort.
        return min(found, key=lambda each: each not in self._files, default=None)

    def _python_at(self, path: str) -> str | None:
        file = self._first(join(path, "__init__.py"), f"{path}.py")
        return file or (path if path in self._python_directories else None)

    def _is_package(self, directory: str) -> bool:
        return join(directory, "__init__.py") in self._files

    def _javascript(self, importer: str, module: str) -> str | None:
        if not module.startswith("."):
            return None
        path = normpath(join(dirname(importer), module))
        # TypeScript names the file that it compiles to.
        stems = (path, splitext(path)[0]) if re.search(r"\.[mc]?jsx?$", path) else (path,)
        stems += (normpath(f"{path}/index"),)
        return self._first(path, *(stem + ending for stem in stems for ending in _SCRIPT_ENDINGS))

    def _go(self, _importer: str, module: str) -> str | None:
        for path in sorted(self._by_name["go.mod"], key=lambda path: -len(self._files[path].package)):
            if f"{module}/".startswith(f"{self._files[path].package}/"):
                return join(dirname(path), module[len(self._files[path].package) + 1 :]).rstrip("/")
        return None

    def _rust(self, importer: str, module: str) -> str | None:
        owns_directory = basename(importer) == "mod.rs" or self._is_crate_root(importer)
        path = join(dirname(importer) if owns_directory else importer.removesuffix(".rs"), module)
        return self._first(f"{path}.rs", f"{path}/mod.rs")

    def _is_crate_root(self, path: str) -> bool:
        directory = dirname(path)
        is_module = self._first(join(directory, "mod.rs"), f"{directory}.rs")
        is_listed = basename(directory) in _CRATE_DIRECTORIES and not is_module
        return is_listed or basename(path) in ("lib.rs", "main.rs", "build.rs")

    def _c(self, importer: str, module: str) -> str | None:
        ending_so = [path for path in self._by_name[basename(module)] if f"/{path}".endswith(f"/{module}")]
        return self._first(normpath(join(dirname(importer), module))) or _only(ending_so)

    def _first(self, *paths: str) -> str | None:
        return next((path for path in paths if path in self._files), None)


def _upwards(directory: str) -> list[str]:
    parts = directory.split("/") if directory else []
    return ["/".join(parts[:n]) for n in range(len(parts), -1, -1)]


def _only(paths: list[str]) -> str | None:
    return paths[0] if len(paths) == 1 else None
