"""Finding a project's own tests, type check, lint and build. Files are only read."""

import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from nexus.verification import python
from nexus.verification.commands import Command, Kind
from nexus.verification.files import text_of

SCRIPTS: dict[Kind, tuple[str, ...]] = {
    "build": ("build",),  # first, since tests may run what it makes
    "tests": ("test",),
    "types": ("typecheck", "type-check", "check-types", "types", "tsc"),
    "lint": ("lint",),
}
TARGETS: dict[Kind, tuple[str, ...]] = {**SCRIPTS, "build": ("build", "all"), "tests": ("test", "tests", "check")}
NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "package.json", "Cargo.toml", "go.mod")
NO_PROJECTS = r"\..*|node_modules|venv|env|vendor|third.?party|target|dist|build|docs?|examples?|fixtures|test.*"
REWRITES = r"--(fix|write)(?![\w-])"


def configured(lines: list[str]) -> list[Command]:
    return [Command("custom", line, [["sh", "-c", line]], "Correct verification.commands.") for line in lines]


def detect(root: Path, start: Path) -> list[Command]:
    """The checks of the nearest folder, from `start` upwards, that has any in itself or just below."""
    for folder in _upward(root, start):
        found: list[Command] = []
        for finder in FINDERS:
            # A workspace's own commands cover its members.
            own = _at(root, folder, finder)
            found += own or [command for member in _members(folder) for command in _at(root, member, finder)]
        if found := found + _at(root, folder, partial(_make, found=found)):
            return found
    return []


def _upward(root: Path, folder: Path) -> list[Path]:
    return [place for place in (folder, *folder.parents) if place.is_relative_to(root)]


def _at(root: Path, folder: Path, finder: Callable[[list[Path]], Iterator[Command]]) -> list[Command]:
    return [replace(command, folder=str(folder.relative_to(root))) for command in finder(_upward(root, folder))]


def _members(folder: Path, depth: int = 2) -> Iterator[Path]:
    for name in sorted(next(os.walk(folder), ("", [], []))[1]):
        if re.fullmatch(NO_PROJECTS, name) or (folder / name).is_symlink():
            continue
        if any(os.path.isfile(folder / name / manifest) for manifest in MANIFESTS):
            yield folder / name
        elif depth > 1:
            yield from _members(folder / name, depth - 1)


def _node(places: list[Path]) -> Iterator[Command]:
    if not os.path.isfile(file := places[0] / "package.json"):
        return
    try:
        package = json.loads(text_of(file))
        scripts = {name: str(line) for name, line in package.get("scripts", {}).items()}
    except (ValueError, AttributeError, RecursionError):
        package, scripts = {}, {"test": ""}  # the package manager will say what is wrong with it
    locked = (tool for place in places for lock, tool in NODE_LOCKS.items() if os.path.isfile(place / lock))
    named = re.match(r"(npm|pnpm|yarn|bun)@", str(package.get("packageManager")))
    manager = named[1] if named else next(locked, "npm")
    installed = any(os.path.exists(place / name) for place in places for name in ("node_modules", ".pnp.cjs"))
    template = Command(
        "tests", "", [], f"Install {manager}, then run `{manager} install`.",
        {"CI": "true", "npm_config_update_notifier": "false"},  # CI keeps test runners out of watch mode
        unprepared=bool(package.get("dependencies") or package.get("devDependencies")) and not installed,
    )  # fmt: skip
    for kind, names in SCRIPTS.items():
        name = next((name for name in names if name in scripts), None)
        if name and "no test specified" not in scripts[name]:
            obstacle = "the script rewrites files" if re.search(REWRITES, scripts[name]) else ""
            argv = [manager, "run", name]
            yield replace(template, kind=kind, label=" ".join(argv), ways=[argv], obstacle=obstacle)
        elif kind == "types" and os.path.isfile(places[0] / "tsconfig.json") and "tsc" not in scripts.get("build", ""):
            ways = [[str(place / "node_modules/.bin/tsc"), "--noEmit"] for place in places]
            yield replace(template, kind=kind, label="tsc", ways=[*ways, ["tsc", "--noEmit"]])


def _rust(places: list[Path]) -> Iterator[Command]:
    if os.path.isfile(places[0] / "Cargo.toml"):
        scope = ["--workspace"] if "[workspace]" in text_of(places[0] / "Cargo.toml") else []
        cure = "Install Rust with rustup."
        yield Command("build", "cargo build", [["cargo", "build", *scope, "--message-format=short"]], cure)
        yield Command("tests", "cargo test", [["cargo", "test", *scope, "--no-fail-fast"]], cure)
        clippy = ["cargo", "clippy", *scope, "--message-format=short"]
        yield Command("lint", "cargo clippy", [clippy], "Run `rustup component add clippy`.")


def _go(places: list[Path]) -> Iterator[Command]:
    if os.path.isfile(places[0] / "go.mod"):
        yield Command("build", "go build", [["go", "build", "-o", os.devnull, "./..."]], "Install Go.")
        yield Command("tests", "go test", [["go", "test", "./..."]], "Install Go.")
        yield Command("lint", "go vet", [["go", "vet", "./..."]], "Install Go.")


def _make(places: list[Path], found: list[Command]) -> Iterator[Command]:
    text = next(filter(None, (text_of(places[0] / name) for name in ("GNUmakefile", "makefile", "Makefile"))), "")
    rules = re.findall(r"(?m)^([\w. -]+):(?!:?=)(.*(?:\n\t.*)*)", text)
    recipes = {target: recipe for targets, recipe in rules for target in targets.split()}
    for kind, names in TARGETS.items():
        if name := next((name for name in names if name in recipes), None):
            recipe = recipes[name].strip()
            if "\n" not in recipe and any(command.label in recipe for command in found if command.kind == kind):
                continue  # it only wraps a check that runs anyway
            obstacle = "the target rewrites files" if re.search(REWRITES, recipe) else ""
            yield Command(kind, f"make {name}", [["make", "-k", name]], "Install it.", obstacle=obstacle)


FINDERS = (python.commands, _node, _rust, _go)
