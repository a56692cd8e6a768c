"""A user's own Python file of nodes, with the neighbours that it imports."""

import ast
import os
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType

from watchgraph.core.errors import UsageError
from watchgraph.core.fingerprint import digest
from watchgraph.core.places import temporary_home

_imported_sources: dict[str, bytes] = {}


@dataclass(frozen=True)
class NodeFile:
    """Carries the source itself, so that a worker on another machine runs the very same code."""

    path: Path
    sources: tuple[tuple[str, bytes], ...]
    """By path below the file's folder; the file itself comes first."""

    @classmethod
    def read(cls, path: Path) -> "NodeFile":
        sources: dict[str, bytes] = {}
        waiting = [path]
        while waiting:
            file = waiting.pop()
            name = file.relative_to(path.parent).as_posix()
            if name in sources:
                continue
            try:
                sources[name] = file.read_bytes()
                tree = ast.parse(sources[name], str(file))
            except OSError as error:
                raise UsageError(f"cannot read {file}: {error.strerror}") from error
            except (SyntaxError, ValueError) as error:
                raise UsageError(f"{file} is not valid Python: {error}") from error
            for module in sorted(_imported(tree, file, path.parent)):
                waiting += [
                    found for found in (module.with_suffix(".py"), module / "__init__.py") if found.is_file()
                ]
        return cls(path, tuple(sources.items()))

    @cached_property
    def digest(self) -> str:
        return digest(self.sources)

    @property
    def modules(self) -> set[str]:
        return {self._module_name} | self._neighbours

    def load(self) -> ModuleType:
        if self._module_name in sys.modules:
            return sys.modules[self._module_name]
        folder = self._folder()
        self._forget_edited_neighbours(folder)
        if self._neighbours:
            sys.path.insert(0, str(folder))
            invalidate_caches()
        module = sys.modules[self._module_name] = ModuleType(self._module_name)
        module.__file__ = str(folder / self.path.name)
        try:
            exec(compile(self.sources[0][1], module.__file__, "exec"), vars(module))
        except BaseException:
            del sys.modules[self._module_name]
            raise
        return module

    def _forget_edited_neighbours(self, folder: Path) -> None:
        """Those that are unchanged stay, so that several node files can share the types in them."""
        neighbours = dict(self.sources[1:])
        imported = {name for name in sys.modules if name.partition(".")[0] in self._neighbours}
        edited = any(_imported_sources.get(name, text) != text for name, text in neighbours.items())
        if edited or not _imported_sources.keys() & neighbours.keys():
            for name in imported:
                del sys.modules[name]
            # Bytecode goes by whole seconds and size, and would hide a quick edit.
            for name in neighbours:
                Path(cache_from_source(str(folder / name))).unlink(missing_ok=True)
        _imported_sources.update(neighbours)

    @property
    def _module_name(self) -> str:
        return f"watchgraph_file_{self.digest}"

    @property
    def _neighbours(self) -> set[str]:
        return {name.partition("/")[0].removesuffix(".py") for name, _ in self.sources[1:]}

    def _folder(self) -> Path:
        """The user's folder if this machine has the same files there, or else a copy of them."""
        home = self.path.parent
        if all((home / name).is_file() and (home / name).read_bytes() == text for name, text in self.sources):
            return home
        copy = temporary_home() / "nodes" / self.digest
        for name, text in self.sources:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            draft = copy / f"{name}.{os.getpid()}"
            draft.write_bytes(text)
            draft.replace(copy / name)
        return copy


def _imported(tree: ast.AST, file: Path, top: Path) -> set[Path]:
    """Where below `top` each module that `file` imports would lie, without a suffix."""
    dotted: list[tuple[Path, str]] = []
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            dotted += [(top, alias.name) for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            start = file.parents[statement.level - 1] if statement.level else top
            dotted += [(start, f"{statement.module or ''}.{alias.name}") for alias in statement.names]
    modules = (start.joinpath(*name.split(".")) for start, name in dotted)
    return {place for module in modules for place in (module, *module.parents) if top in place.parents}
