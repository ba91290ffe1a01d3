"""A check's result, and the verdict that a list of them earns."""

from dataclasses import dataclass
from typing import Literal

from nexus.core.request import Json
from nexus.core.text import count, one_line
from nexus.workspace.secrets import redact

Status = Literal["passed", "failed", "failed before", "not run"]
LISTED_PROBLEMS = 20


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str  # its first line is a summary
    proves: bool = False  # it is ground for a verdict of passed
    leaves_gap: bool = False  # without it there can be no such verdict


def tally(name: str, checked: int, noun: str, problems: list[str]) -> list[Check]:
    """One check for many small ones, or none if there was nothing to look at."""
    if problems:
        lines = [one_line(problem) for problem in dict.fromkeys(problems)]
        return [Check(name, "failed", "\n".join([f"{count(len(lines), 'problem')}:", *lines[:LISTED_PROBLEMS]]))]
    return [Check(name, "passed", f"{count(checked, noun)} checked", proves=True)] if checked else []


def document(checks: list[Check]) -> Json:
    if any(check.status == "failed" for check in checks):
        verdict = "failed"
    elif any(check.proves for check in checks) and not any(check.leaves_gap for check in checks):
        verdict = "passed"
    else:
        verdict = "unverified"
    rows = [{"name": redact(check.name), "status": check.status, "detail": redact(check.detail)} for check in checks]
    return {"verdict": verdict, "checks": rows}
