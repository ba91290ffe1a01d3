"""The checks of a Python project, in its own environment."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from nexus.verification.commands import Command, Kind
from nexus.verification.files import text_of

MANAGERS = {
    "uv.lock": ["uv", "run", "--frozen"],
    "poetry.lock": ["poetry", "run"],
    "pdm.lock": ["pdm", "run"],
    "Pipfile.lock": ["pipenv", "run"],
}
TEST_FILES = ("test_*.py", "*_test.py", "tests.py", "test*/**/test*.py", "test*/**/*_test.py")
NESTED_TEST_FILES = ("*/tests/test*.py", "src/**/test_*.py")


def virtualenv(places: list[Path]) -> Path | None:
    folders = (place / name for place in places for name in (".venv", "venv", "env"))
    return next((folder for folder in folders if os.path.isfile(folder / "pyvenv.cfg")), None)


def prefix_query(command: Command) -> Command | None:
    """For a command that runs through a package manager, one that prints where its environment lies."""
    manager = next((run for run in MANAGERS.values() if command.ways[0][: len(run)] == run), None)
    return replace(command, ways=[[*manager, "python", "-c", "import sys; print(sys.prefix)"]]) if manager else None


def commands(places: list[Path]) -> Iterator[Command]:
    """`places` runs from the folder to check up to the project's root."""
    folder, venv = places[0], virtualenv(places)
    manager = next((run for place in places for lock, run in MANAGERS.items() if os.path.isfile(place / lock)), [])
    if venv:
        python = [str(venv / "bin" / "python")]
    elif manager:
        python = [*manager, "python"]
    else:
        python = ["python3" if shutil.which("python3") else "python"]

    def tool(kind: Kind, name: str, *arguments: str) -> Command:
        # A copy on the PATH would not see the packages of the project's environment. Linters need none.
        elsewhere = [[name, *arguments]] if kind == "lint" or not (venv or manager) else []
        cure = f"Install {name} in the project's environment."
        return Command(kind, name, [[*python, "-m", name, *arguments], *elsewhere], cure)

    settings = "\n".join(text_of(folder / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))

    def configured(name: str, *files: str) -> bool:
        section = re.search(rf"(?m)^\[(tool[.:])?{name}[].]", settings)
        return bool(section) or any(os.path.isfile(folder / file) for file in files)

    tests = [file for pattern in TEST_FILES for file in islice(folder.glob(pattern), 50)]
    if settings.strip() or os.path.isfile(folder / "setup.py"):
        tests += [file for pattern in NESTED_TEST_FILES for file in islice(folder.glob(pattern), 50)]
    uses_pytest = configured("pytest", "pytest.ini", "conftest.py")
    if os.path.isfile(folder / "manage.py") and "django" in text_of(folder / "manage.py") and not uses_pytest:
        yield Command("tests", "manage.py test", [[*python, "manage.py", "test", "--noinput"]])
    elif tests or uses_pytest:
        if not uses_pytest and (start := _unittest_start(folder, tests)):
            yield Command("tests", "unittest", [[*python, "-m", "unittest", "discover", "-s", start]])
        else:
            yield tool("tests", "pytest", "-q", "-rfE", "--tb=short", "--continue-on-collection-errors")
    if configured("mypy", "mypy.ini", ".mypy.ini"):
        own = "\n".join([settings, text_of(folder / "mypy.ini"), text_of(folder / ".mypy.ini")])
        names_targets = re.search(r"(?m)^\[(tool\.)?mypy\]\n((?!\[).*\n)*?(files|packages|modules) *=", own)
        yield tool("types", "mypy", *([] if names_targets else ["."]))
    if configured("pyright", "pyrightconfig.json"):
        yield tool("types", "pyright")
    if configured("ruff", "ruff.toml", ".ruff.toml"):
        yield tool("lint", "ruff", "check", "--no-fix", "--output-format=concise", ".")
    if configured("flake8", ".flake8"):
        yield tool("lint", "flake8", "--extend-exclude=.venv,venv,env")
    if venv and configured("build-system") and os.path.isfile(venv / "bin" / "pyproject-build"):
        yield tool("build", "build", "--wheel", "--no-isolation")


def _unittest_start(folder: Path, tests: list[Path]) -> str | None:
    """Where unittest finds all of these tests, if it can. It passes over pytest's plain functions in silence."""
    for file in tests:
        text = text_of(file)
        if not file.name.startswith("test") or re.search(r"(?m)pytest|^(async )?def test|^class Test\w*:", text):
            return None
    if not any("unittest" in text_of(file) for file in tests):
        return None
    homes = {file.parent for file in tests}
    if all(home == folder or (home.parent in (folder, *homes) and (home / "__init__.py").exists()) for home in homes):
        return "."
    return str(homes.pop().relative_to(folder)) if len(homes) == 1 else None
