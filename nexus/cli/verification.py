"""The commands that examine a project."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from nexus.cli.shared import Shared, calls_models
from nexus.config.options import Options
from nexus.core.errors import UsageError
from nexus.core.paths import Project, is_repository

app = typer.Typer()


@app.command(epilog="Example: nexus verify --no-llm")
@calls_models
def verify(
    shared: Shared,
    path: Annotated[Path, typer.Argument(help="A folder, a source file, or a Markdown answer.")] = Path(),
    no_llm: Annotated[bool, typer.Option("--no-llm", help="Leave out the model's critique.")] = False,
) -> None:
    """Run the project's own tests, type check, lint and build. Exit 3 unless they pass."""
    from nexus.cli.running import perform
    from nexus.workflows.environment import Environment
    from nexus.workflows.session import Session

    target = _existing(path)
    environment = Environment.trusted(_options(shared), target if target.is_dir() else _folder_for(target))
    perform(Session.begin(environment, "verify", str(path), {"path": str(target), "critique": not no_llm}), shared)


@app.command(epilog="Example: nexus scan src --focus security")
@calls_models
def scan(
    shared: Shared,
    path: Annotated[Path, typer.Argument(help="The folder to review.")] = Path(),
    focus: Annotated[
        list[str] | None,
        typer.Option(metavar="AREA", help="architecture, security, performance, tests or docs.  [default: all]"),
    ] = None,
) -> None:
    """Survey and review a project, and rank what to improve."""
    from nexus.cli.running import perform
    from nexus.workflows.environment import Environment
    from nexus.workflows.scan import areas_named
    from nexus.workflows.session import Session

    areas, folder = areas_named(focus or []), _existing(path)
    if not folder.is_dir():
        raise UsageError(f"scan takes a folder, and {path} is a file. Name the folder that holds it.")
    environment = Environment.trusted(_options(shared), folder)
    arguments = {"folder": str(folder.relative_to(environment.project.root)), "areas": areas}
    perform(Session.begin(environment, "scan", str(path), arguments), shared)


def _existing(path: Path) -> Path:
    if not (os.path.isdir(path) or os.path.isfile(path)):
        raise UsageError(f"There is no file or folder {path}. Leave the path out to take the current folder.")
    if not os.access(path, os.R_OK):
        raise UsageError(f"{path} cannot be read. Check its permissions.")
    return path.resolve()


def _folder_for(file: Path) -> Path:
    """A file that lies in no project of its own, such as a saved answer, is taken to be about this one."""
    project = Project.around(file.parent)
    return file.parent if project.settings_file or is_repository(project.root) else Path.cwd()


def _options(shared: Shared) -> Options:
    if shared.min_score:
        raise UsageError("This command gives no score, so it takes no --min-score.")
    if shared.permission not in (None, "read"):
        raise UsageError("No model edits a file in this command. Leave out --permission.")
    return replace(shared.options(), permission="read")
