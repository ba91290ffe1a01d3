"""What a provider is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

Json = dict[str, Any]
Permission = Literal["read", "edit", "full"]
Access = Literal["none", "read", "edit", "full"]


def exceeds(wanted: Access, granted: Access) -> bool:
    levels = get_args(Access)
    return levels.index(wanted) > levels.index(granted)


@dataclass(frozen=True)
class Request:
    prompt: str
    system: str = ""
    access: Access = "none"
    needs_project: bool = False  # an answer written without seeing the files would be worthless
    schema: Json | None = None
    rehearsal: str = ""  # what a simulated provider answers
    copy_of: Path | None = None  # the provider's root is a filtered copy of this project; tools must read nothing else

    @property
    def edits(self) -> bool:
        return exceeds(self.access, "read")
