"""Trust: what a cloned project may not set until the user has agreed to it."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from nexus.config.settings import Providers, Settings
from nexus.core.request import Json, exceeds

GUARDED_PROVIDER_KEYS = {"command": "command", "host": "host", "billing": "billing", "allow_edits": "allowEdits"}


def guarded_settings(user: Settings, merged: Settings) -> Json:
    """The keys, with their values, by which the project goes beyond the user's own configuration."""
    found: Json = {}
    if exceeds(merged.execution.permission, user.execution.permission):
        found["execution.permission"] = merged.execution.permission
    if user.execution.mode == "simulate" != merged.execution.mode:
        found["execution.mode"] = merged.execution.mode
    if merged.verification.commands and merged.verification.commands != user.verification.commands:
        found["verification.commands"] = merged.verification.commands
    for name, settings in merged.providers.settings.items():
        for field, key in GUARDED_PROVIDER_KEYS.items():
            value = getattr(settings, field)
            if value != getattr(user.providers.of(name), field) and value is not False:
                found[f"providers.settings.{name}.{key}"] = value
    for name in _cloud_providers(merged.providers) - _cloud_providers(user.providers):
        if name == merged.providers.primary:
            found["providers.primary"] = name
        elif name in user.providers.fallback:
            found["providers.autoFailover"] = True
        else:
            found["providers.fallback"] = merged.providers.fallback
    return found


def _cloud_providers(providers: Providers) -> set[str]:
    chain = providers.chain() if providers.auto_failover else [providers.primary]
    return {name for name in chain if not providers.is_ollama(name)}


def agent_files(root: Path, names: Iterable[str]) -> dict[str, str]:
    """A digest of each of the project's files from which an agent would load hooks, servers or env."""
    digests = {}
    for name in names:
        for path in sorted(root.glob(name)):
            if os.path.isfile(path) and os.access(path, os.R_OK):
                with path.open("rb") as file:
                    digests[str(path.relative_to(root))] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


@dataclass(frozen=True)
class Trust:
    """What the user agreed to for one project."""

    db: sqlite3.Connection
    root: Path

    def grant(self, settings: Json, files: dict[str, str]) -> None:
        row = (str(self.root), json.dumps(settings), json.dumps(files))
        self.db.execute("INSERT OR REPLACE INTO trust VALUES (?, ?, ?)", row)

    def revoke(self) -> None:
        self.db.execute("DELETE FROM trust WHERE project = ?", (str(self.root),))

    def lacking(self, settings: Json) -> list[str]:
        """The guarded keys that were never agreed to, or have changed since."""
        if not settings or _granted_by_environment():
            return []
        agreed = self._agreed("settings") or {}
        return [key for key, value in settings.items() if key not in agreed or agreed[key] != value]

    def covers(self, files: Callable[[], dict[str, str]]) -> bool:
        agreed = self._agreed("agent_files")
        return _granted_by_environment() or (agreed is not None and agreed == files())

    def _agreed(self, column: str) -> Json | None:
        row = self.db.execute("SELECT * FROM trust WHERE project = ?", (str(self.root),)).fetchone()
        return json.loads(row[column]) if row else None


def _granted_by_environment() -> bool:
    return os.environ.get("NEXUS_TRUST") == "1"
