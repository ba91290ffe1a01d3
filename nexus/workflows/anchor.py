"""The Reality Anchor, as steps that any workflow can take."""

import asyncio
import json
import re
from dataclasses import replace
from pathlib import Path

from nexus.core import events as ev
from nexus.core.errors import NexusError
from nexus.core.request import Json
from nexus.core.run import ANCHOR
from nexus.core.text import one_line
from nexus.providers.program import Program
from nexus.verification import critique as critic
from nexus.verification import detect, syntax
from nexus.verification.answers import check_answer, check_syntax, language_of
from nexus.verification.checks import Check, document
from nexus.verification.commands import Command
from nexus.verification.project import Edit, not_run, run_all
from nexus.verification.runner import Runner, working_sandbox
from nexus.workflows.changes import net_changes, patch_of
from nexus.workflows.session import Session
from nexus.workspace.checkpoints import Checkpoints
from nexus.workspace.secrets import is_secret_file

SIMULATED = "a simulation runs nothing"
NOT_ALLOWED = (
    "it would run the agent's code with no sandbox. Read the edit and run `nexus verify`, install Codex for its "
    "sandbox, or set verification.commands."
)


async def check(session: Session, answer: str, id: str, needs: list[str]) -> Json:
    """Layers 1 and 2. Call it outside `session.editing()`, once the run's changes are known."""

    async def work() -> str:
        if session.environment.simulated:
            return json.dumps(document([Check("answer", "not run", SIMULATED)]))
        run, root = session.run, session.environment.project.root
        changed = _ever_changed(session)
        checks = await check_answer(answer, run.start.prompt, root, changed, bool(run.stretches))
        if run.stretches:
            # That an edit is well formed and truly reported does not show that it works.
            checks = [replace(check, proves=False) for check in checks + await asyncio.to_thread(_syntax, session)]
        if changed:
            checks += _deleted_tests(session)
            async with session.editing():  # what the checks write is the run's doing too
                checks = await _after_edit(session, changed) + checks
        return json.dumps(document(checks))

    session.steps.announce(id, ANCHOR, needs)
    return dict(json.loads(await session.steps.step(id, "", work)))


async def critique(
    session: Session, task: str, answer: str, verification: Json, id: str, needs: list[str], avoid: str | None
) -> Json:
    """Layer 3: the verification with `critique` added, or as it was if no model could give one."""
    session.steps.announce(id, "Critic", needs)
    try:
        material = {"Task": task, "Answer": answer, "Changes": await diff_of(session)}
        reply = await session.steps.call(critic.call(id, material, verification, avoid))
    except NexusError as error:
        session.notice(f"The checks stand without a critique. {one_line(str(error))}")
        return verification
    return critic.added(verification, reply, session.run.stages[id].provider)


def commands_for(session: Session, folder: Path) -> list[Command]:
    lines = session.environment.settings.verification.commands
    return detect.detect(session.environment.project.root, folder) if lines is None else detect.configured(lines)


def runner_for(session: Session) -> Runner:
    return Runner(session.environment.project.root, session.environment.settings.verification.timeout_seconds)


def tell(session: Session, text: str) -> None:
    session.journal.record(ev.Progress(text))


def _ever_changed(session: Session) -> list[str]:
    """A revision that puts a file back leaves no change behind, but must still be shown to pass."""
    events = (entry.event for entry in session.journal.entries)
    return sorted({path for event in events if isinstance(event, ev.FilesChanged) for path in event.files})


async def _after_edit(session: Session, changed: list[str]) -> list[Check]:
    environment, run = session.environment, session.run
    commands = [
        command
        for command in commands_for(session, environment.project.root)
        if any(Path(path).is_relative_to(command.folder) for path in changed)
    ]
    if not commands:
        return [Check("project checks", "not run", "none were found. Name them in verification.commands.")]
    runner = runner_for(session)
    if session.permission != "full":
        codex = environment.provider("codex")
        runner = replace(runner, sandbox=await working_sandbox(codex.find() if isinstance(codex, Program) else None))
        if not runner.sandbox and not await _allowed_without_sandbox(session, commands):
            return [not_run(command, NOT_ALLOWED) for command in commands]
    edit = Edit(run.stretches[0].before, changed)
    return await run_all(commands, runner, lambda text: tell(session, text), edit)


async def _allowed_without_sandbox(session: Session, commands: list[Command]) -> bool:
    """Configured commands are the user's own, or a project's that the user has trusted."""
    if session.environment.settings.verification.commands:
        return True
    names = "".join(f"  {command.name}\n" for command in commands)
    question = f"These checks run code that the agent wrote, and there is no sandbox:\n{names}Run them?"
    return bool(session.asker and await session.asker.confirm(question))


def _deleted_tests(session: Session) -> list[Check]:
    root, is_test = session.environment.project.root, re.compile(r"(?i)(^|[/._-])(tests?|spec)([/._-])")
    gone = [path for path in session.run.changed_files if is_test.search(path) and not (root / path).exists()]
    return [Check("deleted tests", "not run", one_line(", ".join(gone)), leaves_gap=True)] if gone else []


def _syntax(session: Session) -> list[Check]:
    checkpoints = Checkpoints(session.environment.project.root)
    changes = [
        change
        for change in net_changes(session.run, checkpoints)
        if language_of(change.path) in syntax.PARSERS and not is_secret_file(change.path)
    ]
    old = checkpoints.contents(change.before for change in changes) if changes else {}
    earlier = {c.path: old[c.before.blob].decode("utf-8-sig", errors="replace") if c.before else None for c in changes}
    return check_syntax(checkpoints.root, earlier)


async def diff_of(session: Session) -> str:
    if not session.run.stretches:
        return ""
    return await asyncio.to_thread(patch_of, session.run, Checkpoints(session.environment.project.root))
