"""The options shared by every command that calls a model. None means that the settings decide."""

from dataclasses import dataclass, field
from typing import Literal

from nexus.core.request import Permission

Mode = Literal["simple", "full", "simulate"]


@dataclass(frozen=True)
class Options:
    mode: Mode | None = None
    permission: Permission | None = None
    provider: str | None = None
    no_failover: bool = False
    model: str | None = None
    local: bool = False
    timeout: float | None = None
    wait: bool = False
    max_calls: int | None = None
    min_score: float | None = None
    dry_run: bool = False
    fail: list[str] = field(default_factory=list)
