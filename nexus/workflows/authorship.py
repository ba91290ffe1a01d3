"""Which of a run's changes its tool events explain. The rest may be the user's, made while the run went on."""

import os
import re
from pathlib import Path

from nexus.core import events as ev
from nexus.providers.messages import changes_files
from nexus.store.journal import Journal
from nexus.workflows.editing import edited_by_tools
from nexus.workspace.checkpoints import Change, Checkpoints

# A quick command can be over before its start is reported.
EARLY_SECONDS, LATE_SECONDS = 1, 0.05


def unexplained(journal: Journal, checkpoints: Checkpoints, changes: list[Change]) -> list[str]:
    written = edited_by_tools(journal)
    commands = _writing_commands(journal)
    edited = [change for change in changes if change.path in written]
    contents = checkpoints.contents(version for change in edited for version in (change.before, change.after))

    def is_explained(change: Change) -> bool:
        if any(_did(command, span, checkpoints.root, change) for command, span in commands):
            return True
        if change.path not in written or (change.before and change.after and change.before.mode != change.after.mode):
            return False
        old, new = (contents[v.blob].decode(errors="replace") if v else "" for v in (change.before, change.after))
        return _only_adds(old, new, written[change.path])

    return [change.path for change in changes if not is_explained(change)]


def _writing_commands(journal: Journal) -> list[tuple[str, list[float]]]:
    """Each with when it began and ended. One that was cut off ended with its attempt's last event."""
    commands: dict[tuple[int, str], tuple[str, list[float]]] = {}
    for entry in journal.entries:
        match entry.event:
            case ev.ToolStarted(id, "command", command) if changes_files(command):
                attempt = journal.run.attempts[entry.attempt - 1]
                commands[entry.attempt, id] = command, [entry.at, attempt.started + attempt.seconds]
            case ev.ToolFinished(id) if (entry.attempt, id) in commands:
                commands[entry.attempt, id][1][1] = entry.at
    return list(commands.values())


def _did(command: str, span: list[float], root: Path, change: Change) -> bool:
    """The command names the file or a folder above it, and was running when the file last changed."""
    path = Path(change.path)
    named = "|".join(re.escape(place.name) for place in (path, *path.parents[:-1]))
    if not re.search(rf"(?<![\w.-])({named})/?(?![\w./-])", command):
        return False
    if change.after is None:
        return True
    return span[0] - EARLY_SECONDS <= os.lstat(root / path).st_ctime <= span[1] + LATE_SECONDS


def _only_adds(old: str, new: str, texts: list[str]) -> bool:
    """Every line of `new` was there before, was written by a tool, or is an old line with written text spliced in."""
    pieces = {line for text in texts for line in text.splitlines()}
    known = {*old.splitlines(), *pieces, ""}
    # Only the first and last line of a replacement can land inside another line.
    edges = {line for text in texts for line in text.splitlines()[:1] + text.splitlines()[-1:] if line.strip()}
    for line in set(new.splitlines()) - known:
        splits = [line.partition(edge) for edge in edges if edge in line]
        if not any(
            any(other.startswith(head) for other in known) and any(other.endswith(tail) for other in known)
            for head, _, tail in splits
        ):
            return False
    return True
