"""The built-in plans, chosen from the request's first words with no model call."""

import re
from typing import Literal

from nexus.core.request import Permission
from nexus.pipeline.dialectic import CORE_ROLES
from nexus.pipeline.outline import Outline, Step, StepKind

DECISION = r"\bshould (i|we)\b|\b(pros and cons|trade-?offs?|versus|vs\.?|decide|choose between|which is better)\s"
QUESTION = r"\s*(what|why|how|where|when|who|which|is|are|does|explain|describe|summari[sz]e|list|show|review)\b"
TEXT = r"\s*(please )?(write|draft|compose)\b.{0,50}\b(e-?mail|post|article|essay|letter|announcement|story|proposal)"


def built_in(request: str, permission: Permission, max_steps: int) -> Outline:
    """A guess from words never asks for a permission: if the task does need one, the denial will say so."""
    opening = request.lstrip().partition("\n\n")[0][:500]
    kind: Literal["question", "decision", "change", "text"] = "question"
    steps = [_step("answer", "read")]
    if permission != "read" and not re.match(QUESTION, opening, re.I) and not re.match(r"should\b", opening, re.I):
        kind = "change"
        steps = [_step("plan", "read"), _step("implement", "edit"), _step("review", "read"), _step("verify", "edit")]
    elif re.search(DECISION, opening, re.I):
        kind, steps = "decision", [*(_step("view", "read", role) for role in CORE_ROLES), _step("decide", "none")]
    elif re.match(TEXT, opening, re.I):
        kind, steps = "text", [_step("draft", "read"), _step("critique", "none"), _step("revise", "none")]
    if len(steps) > max_steps:
        steps = [_step("answer", "read")]
    complexity: Literal["simple", "moderate"] = "simple" if len(steps) == 1 else "moderate"
    needs: Permission = "edit" if kind == "change" else "read"
    return Outline(kind=kind, complexity=complexity, permission=needs, ambiguities=[], criteria=[], steps=steps)


def _step(kind: StepKind, tools: Literal["read", "none", "edit"], role: str = "") -> Step:
    return Step(kind=kind, role=role, instruction="", inputs="all", tools=tools)
