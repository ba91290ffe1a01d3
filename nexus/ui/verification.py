"""How a verification is drawn beside an answer."""

from collections.abc import Callable

from nexus.core.request import Json
from nexus.verification.report import MARKS, headline

STYLES = {"passed": "green", "failed": "red"}
FIRST_LINES, LAST_LINES = 3, 7


def show(verification: Json, write: Callable[[str, str], None]) -> None:
    write(f"Verification: {headline(verification)}", f"bold {STYLES.get(verification['verdict'], 'yellow')}")
    for check in verification["checks"]:
        status, (summary, *output) = check["status"], check["detail"].split("\n")
        write(f"  {MARKS[status]} {check['name']} · {status}: {summary}", STYLES.get(status, "yellow"))
        if len(output) > FIRST_LINES + LAST_LINES:
            output = [*output[:FIRST_LINES], "…", *output[-LAST_LINES:]]
        for line in output if status == "failed" else []:
            write(f"      {line}", "dim")
    if critique := verification.get("critique"):
        write(f"  Critique by {critique['provider']}: {critique['summary']}", "")
        for concern in critique["concerns"]:
            write(f"    - {concern}", "")
