"""Finds a module of the engine that uses a layer above it, files that use each other, and scattered types."""

import graphlib
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

CRATES = Path(__file__).resolve().parent.parent / "crates"
# From the bottom up, as in ARCHITECTURE.md. A module uses only those before it.
ENGINE_LAYERS = [
    "services",
    "account",
    "follow_ups",
    "limits",
    "compose",
    "outbox",
    "budgets",
    "erasure",
    "orders",
    "timers",
    "pipeline",
    "adapters",
    "session",
    "scheduler",
    "intake",
    "replay",
    "engine",
]
WITHOUT_CIRCLES = ["liao-engine", "liao-models", "liao-mcp", "liao-personas", "liao-plugins"]
MOST_FILES_OF_A_TYPE = 4

ModulePath = tuple[str, ...]
NOT_CODE = re.compile(r"""//[^\n]*|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)
USE = re.compile(r"^\s*(pub(?:\([^)]*\))? )?use ([^;]+);", re.MULTILINE)


def flatten(tree: str) -> Iterator[ModulePath]:
    """The paths in a `use` tree such as `a::{b, c::{d, e}}`."""
    open_groups: list[ModulePath] = [()]
    path: ModulePath = ()
    for token in re.findall(r"\w+|[{},]", re.sub(r" as \w+", "", tree)) + [","]:
        if token == "{":
            open_groups.append(open_groups[-1] + path)
        elif token in ",}":
            if path:
                yield open_groups[-1] + path
            if token == "}":
                open_groups.pop()
        path = () if token in "{,}" else (*path, token)


class Crate:
    def __init__(self, name: str) -> None:
        self.name = name
        self.code: dict[ModulePath, str] = {}
        root = CRATES / name / "src"
        for file in sorted(root.rglob("*.rs")):
            parts = file.relative_to(root).with_suffix("").parts
            module = parts[:-1] if parts[-1] in ("lib", "mod") else parts
            without_tests = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
            self.code[module] = NOT_CODE.sub("", without_tests)

    def home(self, module: ModulePath, path: ModulePath) -> ModulePath | None:
        """The file that defines what `path` names in `module`, if it is of this crate."""
        if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in self.code:
            return None
        for place, name in enumerate(path):
            if name == "crate":
                module = ()
            elif name == "super":
                module = module[:-1]
            elif (*module, name) in self.code:
                module = (*module, name)
            elif name != "self":
                imports = (found for _, tree in USE.findall(self.code[module]) for found in flatten(tree))
                source = next((found for found in imports if found[-1] == name), None)
                return self.home(module, source + path[place + 1 :]) if source else module
        return module

    def used_by(self, module: ModulePath) -> set[ModulePath]:
        """A `pub use` only passes a name on, so it does not count."""
        code = self.code[module]
        imported = [path for public, tree in USE.findall(code) if not public for path in flatten(tree)]
        inline = [tuple(path.split("::")) for path in re.findall(r"\b\w+(?:::\w+)+", USE.sub("", code))]
        through_module = [outer + path[1:] for path in inline for outer in imported if outer[-1] == path[0]]
        homes = (self.home(module, path) for path in imported + inline + through_module)
        return {home for home in homes if home is not None and home != module}

    def circles(self) -> Iterator[str]:
        try:
            graphlib.TopologicalSorter({module: self.used_by(module) for module in self.code}).prepare()
        except graphlib.CycleError as error:
            names = ("::".join(module) or "lib" for module in reversed(error.args[1]))
            yield f"{self.name} has a circle: {' uses '.join(names)}"

    def upward_uses(self, layers: list[str]) -> Iterator[str]:
        for module in filter(None, self.code):
            if module[0] not in layers:
                yield f"{self.name}: {module[0]} has no place among the layers"
                continue
            above = layers[layers.index(module[0]) + 1 :]
            for used in sorted(self.used_by(module)):
                if used and used[0] in above:
                    yield f"{self.name}: {'::'.join(module)} uses {'::'.join(used)}, which is above it"

    def scattered_types(self) -> Iterator[str]:
        files: defaultdict[tuple[ModulePath, str], set[ModulePath]] = defaultdict(set)
        for module, code in self.code.items():
            for name in re.findall(r"^impl(?:<[^>]*>)? (?:.+ for )?(\w+)[^ ]* \{", code, re.MULTILINE):
                files[self.home(module, ("self", name)) or (), name].add(module)
        for (_, name), modules in files.items():
            if len(modules) > MOST_FILES_OF_A_TYPE:
                yield f"{self.name}: the methods of {name} stand in {len(modules)} files"


def faults() -> list[str]:
    crates = {folder.name: Crate(folder.name) for folder in sorted(CRATES.iterdir())}
    found = list(crates["liao-engine"].upward_uses(ENGINE_LAYERS))
    found += [fault for name in WITHOUT_CIRCLES for fault in crates[name].circles()]
    found += [fault for crate in crates.values() for fault in crate.scattered_types()]
    return found
