"""The commands that set models to work."""

from pathlib import Path
from typing import Annotated

import typer

from nexus.cli.input import TakesText, read_prompt
from nexus.cli.past import RunId
from nexus.cli.shared import Shared, calls_models

app = typer.Typer()


@app.command(epilog='Example: git diff | nexus execute "Review this change"', cls=TakesText)
@calls_models
def execute(
    prompt: Annotated[str, typer.Argument(help='The task. Piped input is appended; "-" reads the task from it.')],
    shared: Shared,
) -> None:
    """Run a task, failing over from one provider to the next."""
    from nexus.cli.running import perform
    from nexus.workflows.environment import Environment
    from nexus.workflows.session import Session

    environment = Environment.trusted(shared.options())
    folder = Path.cwd().resolve().relative_to(environment.project.root)
    task = read_prompt(prompt, shared.no_stdin)
    perform(Session.begin(environment, "execute", task, {"folder": str(folder)}), shared)


@app.command(epilog="Example: nexus resume --wait")
@calls_models
def resume(shared: Shared, run: RunId = None) -> None:
    """Continue a run that was stopped, killed or out of providers."""
    from nexus.cli.running import perform
    from nexus.workflows.session import Session

    perform(Session.resume(run, shared.options()), shared)
