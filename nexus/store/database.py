"""The SQLite file that holds runs, cooldowns, calibration, trust and memory."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nexus.core.errors import UsageError
from nexus.core.paths import data_folder

# Append only: the store's version is the number of migrations applied to it.
MIGRATIONS = [
    """
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, project TEXT NOT NULL, command TEXT NOT NULL, title TEXT NOT NULL,
        simulated INTEGER NOT NULL, started REAL NOT NULL, status TEXT NOT NULL, provider TEXT, seconds REAL,
        editing INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX runs_by_project ON runs (project);
    CREATE TABLE events (
        run TEXT NOT NULL REFERENCES runs (id), at REAL NOT NULL, stage TEXT NOT NULL, attempt INTEGER NOT NULL,
        type TEXT NOT NULL, data TEXT NOT NULL);
    CREATE INDEX events_by_run ON events (run);
    CREATE TABLE cooldowns (
        provider TEXT NOT NULL, model TEXT NOT NULL, kind TEXT NOT NULL, message TEXT NOT NULL, cure TEXT NOT NULL,
        since REAL NOT NULL, until REAL NOT NULL, stated INTEGER NOT NULL, strikes INTEGER NOT NULL,
        fingerprint TEXT NOT NULL, probe_until REAL NOT NULL, PRIMARY KEY (provider, model));
    CREATE TABLE judge_models (
        provider TEXT NOT NULL, setting TEXT NOT NULL, model TEXT, PRIMARY KEY (provider, setting));
    CREATE TABLE exams (judge TEXT PRIMARY KEY, passed INTEGER NOT NULL, correction REAL NOT NULL);
    CREATE TABLE ratings (
        item TEXT NOT NULL, item_group TEXT NOT NULL, judge TEXT NOT NULL, score REAL NOT NULL, human REAL NOT NULL,
        PRIMARY KEY (item, judge));
    CREATE TABLE fits (
        judge TEXT PRIMARY KEY, informative INTEGER, applies INTEGER NOT NULL, slope REAL NOT NULL,
        intercept REAL NOT NULL, margin REAL);
    CREATE TABLE trust (
        project TEXT PRIMARY KEY, settings TEXT NOT NULL, agent_files TEXT NOT NULL)
    """,
    """
    CREATE TABLE memories (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, project TEXT NOT NULL, text TEXT NOT NULL,
        source TEXT NOT NULL, created REAL NOT NULL);
    CREATE INDEX memories_by_project ON memories (project);
    CREATE VIRTUAL TABLE memory_words USING fts5 (
        text, content = memories, content_rowid = number, tokenize = 'porter unicode61');
    CREATE TABLE memory_vectors (number INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE memory_folders (name TEXT PRIMARY KEY COLLATE NOCASE, project TEXT NOT NULL);
    CREATE TABLE memory_collection (name TEXT NOT NULL);
    INSERT INTO memory_collection VALUES ('nexus-' || lower(hex(randomblob(6))))
    """,
]


def database_file() -> Path:
    return data_folder() / "nexus.db"


def open_store() -> sqlite3.Connection:
    file = database_file()
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Not simply opened: closing a second handle would drop the locks that SQLite holds on the file.
        if not file.exists():
            file.touch(mode=0o600)
        if not all(os.access(path, os.W_OK) for path in (file, file.parent)):
            raise PermissionError(0, "it is read-only")
    except OSError as error:
        raise UsageError(
            f"Nexus cannot write to its data folder {file.parent}: {error.strerror}. "
            "Make it writable, or set NEXUS_DATA_DIR to a folder that is."
        ) from None
    return connect(file)


def connect(file: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(file, timeout=30, isolation_level=None)
    db.row_factory = sqlite3.Row
    if (version := _version(db)) > len(MIGRATIONS):
        db.close()
        raise UsageError(f"{file} was written by a newer Nexus (store version {version}). Upgrade Nexus to use it.")
    if version < len(MIGRATIONS):
        _migrate(db)
    db.execute("PRAGMA synchronous = NORMAL")
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    # SQLite does not apply the busy timeout to this switch, and several first runs may race for it.
    for tries_left in reversed(range(200)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or not tries_left:
                raise
            time.sleep(0.02)
    with transaction(db):
        for script in MIGRATIONS[_version(db) :]:
            for statement in script.split(";"):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
