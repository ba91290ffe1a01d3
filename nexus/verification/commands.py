"""A command that checks a project."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["tests", "types", "lint", "build", "custom"]


@dataclass(frozen=True)
class Command:
    kind: Kind
    label: str
    ways: list[list[str]]  # the first whose tool is installed counts
    cure: str = ""  # for when none is
    env: dict[str, str] = field(default_factory=dict)
    folder: str = "."  # in the project
    obstacle: str = ""  # why it must not run
    unprepared: bool = False  # its dependencies are not installed, so a failure says nothing

    @property
    def name(self) -> str:
        name = self.label if self.kind == "custom" else f"{self.kind}: {self.label}"
        return name if self.folder == "." else f"{name} in {self.folder}/"

    @property
    def essential(self) -> bool:
        return self.kind in ("tests", "custom")
