"""Searching the memory."""

import sqlite3
from dataclasses import dataclass

from nexus.memory.keywords import phrases
from nexus.memory.record import GLOBAL, Entry


@dataclass(frozen=True)
class Found:
    entries: list[Entry]
    notice: str | None = None  # why keywords alone were searched


def search(db: sqlite3.Connection, project: str, words: str, limit: int, *, may_download: bool) -> Found:
    """The project's and the global entries that bear on `words`, best first."""
    if not (wanted := phrases(words)):
        return Found([])
    query = """SELECT memories.* FROM memory_words CROSS JOIN memories ON number = memory_words.rowid
        WHERE memory_words MATCH ? AND project IN (?, ?) ORDER BY rank LIMIT ?"""
    return Found([Entry(**row) for row in db.execute(query, (" OR ".join(wanted), project, GLOBAL, limit))])
