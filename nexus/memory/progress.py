"""The index's progress as a bar of text."""

from collections.abc import Callable

from nexus.memory.model import Report

CELLS = 10


def as_lines(show: Callable[[str], None]) -> Report:
    """A line is shown only when the bar has grown, so that a log stays short."""
    shown = set()

    def report(doing: str, done: float) -> None:
        filled = min(int(done * CELLS), CELLS)
        line = f"{doing} {'█' * filled}{'░' * (CELLS - filled)} {filled / CELLS:.0%}" if filled else doing
        if line not in shown:
            shown.add(line)
            show(line)

    return report
