"""Reading a project's files, any of which may be missing, huge or not text."""

import os
from pathlib import Path

MAX_BYTES = 5_000_000


def text_of(file: Path) -> str:
    """Empty unless it is a regular file of a fair size."""
    try:
        if os.path.isfile(file) and os.path.getsize(file) <= MAX_BYTES:
            return file.read_bytes().decode("utf-8-sig", errors="replace")
    except OSError:
        pass
    return ""


def lines_of(text: str) -> list[str]:
    """As an editor numbers them; `splitlines` also breaks at a form feed."""
    return text.removesuffix("\n").split("\n")
