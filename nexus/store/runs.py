"""Finding past runs."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from nexus.core.errors import UsageError
from nexus.core.request import Json
from nexus.core.text import iso_time
from nexus.store.journal import Journal, run_lock


@dataclass
class Summary:
    id: str
    project: str
    command: str
    title: str
    simulated: bool
    started: float
    status: str
    provider: str | None
    seconds: float | None

    def document(self) -> Json:
        fields = {key: value for key, value in vars(self).items() if key != "started"}
        return fields | {"simulated": bool(self.simulated), "startedAt": iso_time(self.started)}


def recent(db: sqlite3.Connection, project: str | None, limit: int = -1) -> Iterator[Summary]:
    """Newest first, by order of arrival, which a change of the clock cannot upset."""
    where, values = ("WHERE project = ?", [project]) if project else ("", [])
    query = f"SELECT {', '.join(Summary.__annotations__)} FROM runs {where} ORDER BY rowid DESC LIMIT ?"
    for row in db.execute(query, [*values, limit]).fetchall():
        summary = Summary(**row)
        if summary.status == "running" and not run_lock(summary.id).is_taken():
            summary.status = "interrupted"
        yield summary


def left_editing(db: sqlite3.Connection, project: str) -> list[str]:
    """Runs with an opening checkpoint and no closing one."""
    return [row["id"] for row in db.execute("SELECT id FROM runs WHERE project = ? AND editing", (project,))]


def with_checkpoints(db: sqlite3.Connection, project: str) -> list[str]:
    """The one that edited last comes first."""
    query = """SELECT id FROM runs JOIN events ON run = id WHERE project = ? AND type = 'Checkpointed'
        GROUP BY id ORDER BY max(events.rowid) DESC LIMIT 100"""
    return [row["id"] for row in db.execute(query, (project,))]


def find(db: sqlite3.Connection, project: str, prefix: str | None) -> Journal:
    """The run whose id starts with `prefix`, or the project's latest."""
    if prefix is None:
        ids = [summary.id for summary in recent(db, project, 1)]
        if not ids:
            raise UsageError('This project has no runs yet. Start one with: nexus execute "…"')
    else:
        query = "SELECT id FROM runs WHERE substr(id, 1, length(?1)) = ?1 LIMIT 5"
        ids = [row["id"] for row in db.execute(query, (prefix.lower(),))]
        if not ids:
            raise UsageError(f'No run has an id that starts with "{prefix}". `nexus history` lists them.')
        if len(ids) > 1:
            raise UsageError(f'"{prefix}" fits several runs: {", ".join(ids)}. Give more of the id.')
    alive = run_lock(ids[0]).is_taken()
    journal = Journal.load(db, ids[0])
    if not alive:
        journal.run.interrupt()
    return journal
