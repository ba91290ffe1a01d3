"""A scan's reviewers: what they are asked, and how their findings are checked and ranked."""

import re
from collections.abc import Container
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel

from nexus.core.request import Json, Request
from nexus.core.templates import render
from nexus.core.text import one_line
from nexus.failover.call import Call
from nexus.failover.structured import shaped
from nexus.verification.exhibit import masked
from nexus.verification.files import lines_of, text_of
from nexus.workspace.secrets import redact
from nexus.workspace.survey import Survey

AREAS = {
    "architecture": "tangled dependencies, duplicated logic, modules with several jobs, errors that get lost",
    "security": "injection, missing checks of identity or rights, unsafe handling of input, paths and secrets",
    "performance": "work that grows badly with the data, repeated I/O, blocking calls, unbounded memory",
    "tests": "important behaviour with no test, tests that cannot fail, tests that depend on time or order",
    "docs": "instructions that are wrong or missing, documents that contradict the code, unexplained interfaces",
}
MAX_FINDINGS = 8
Impact = Literal["high", "medium", "low"]
Effort = Literal["small", "medium", "large"]


class Finding(BaseModel):
    file: str
    line: int
    quote: str
    title: str
    problem: str
    fix: str
    impact: Impact
    effort: Effort


class Review(BaseModel):
    findings: list[Finding]


@dataclass
class Improvement:
    finding: Finding
    areas: list[str]

    def document(self) -> Json:
        texts = {key: redact(one_line(getattr(self.finding, key), 1000)) for key in ("title", "problem", "fix")}
        return self.finding.model_dump(exclude={"quote"}) | texts | {"areas": self.areas}


def call(area: str, survey: Survey, root: Path) -> Call:
    prompt = render("verification/review", area=area, concerns=AREAS[area], limit=MAX_FINDINGS)
    sample = Finding(
        file=survey.largest[0][0], line=1, quote="", title=f"[simulated] A finding on {area}",
        problem="No model was called.", fix="Leave out --mode simulate.", impact="low", effort="small",
    )  # fmt: skip
    rehearsal = Review(findings=[sample]).model_dump_json()
    request = Request(prompt, access="read", needs_project=True, rehearsal=rehearsal, copy_of=root)
    return shaped(Call(area, request, {"Survey": survey.markdown()}), Review)


def rank(reviews: dict[str, Review], root: Path, files: Container[str]) -> tuple[list[Improvement], list[str]]:
    """The improvements, best first, and the places of the findings that were dropped for not existing."""
    improvements: list[Improvement] = []
    dropped = []
    found = [(area, finding) for area, review in reviews.items() for finding in review.findings]
    for area, given in sorted(found, key=lambda pair: get_args(Impact).index(pair[1].impact)):
        if not (finding := _located(given, root, files)):
            dropped.append(one_line(f"{_relative(given.file, root)}:{given.line}", 120))
        elif twin := next((other for other in improvements if _same(other.finding, finding)), None):
            twin.areas += [area] * (area not in twin.areas)
        else:
            improvements.append(Improvement(finding, [area]))
    return sorted(improvements, key=_order), dropped


def _relative(file: str, root: Path) -> str:
    in_copy = re.sub(rf"^/.*?/nexus-\w+/{re.escape(root.name)}/", "", file.strip())
    return re.sub(r":\d+(-\d+)?$", "", in_copy.removeprefix(f"{root}/").removeprefix("./"))


def _located(finding: Finding, root: Path, files: Container[str]) -> Finding | None:
    """Models miscount lines, so where the quoted line is found, it decides."""
    path = _relative(finding.file, root)
    if path not in files or not (text := text_of(root / path)):
        return None
    lines, quote = lines_of(masked(text)), finding.quote.strip().partition("\n")[0].strip()
    quoted = [number for number, line in enumerate(lines, 1) if len(quote) >= 8 and quote in line]
    line = min(quoted, key=lambda number: abs(number - finding.line), default=finding.line)
    return finding.model_copy(update={"file": path, "line": line}) if 1 <= line <= len(lines) else None


def _same(one: Finding, other: Finding) -> bool:
    same_place = (one.file, one.line) == (other.file, other.line)
    return same_place and SequenceMatcher(None, one.title.lower(), other.title.lower()).ratio() > 0.6


def _order(improvement: Improvement) -> tuple[int, int, int]:
    finding = improvement.finding
    return get_args(Impact).index(finding.impact), -len(improvement.areas), get_args(Effort).index(finding.effort)
