"""Asking judges for verdicts, as journalled steps."""

from dataclasses import dataclass

from nexus.core.errors import NexusError
from nexus.evaluation.rubric import Verdict
from nexus.failover.call import Call, CallFailed, describe
from nexus.failover.structured import parse
from nexus.pipeline.steps import Steps


@dataclass(frozen=True)
class Heard:
    model: str | None
    verdict: Verdict | None = None
    problem: str | None = None
    down: bool = False  # it could not be asked, as against having answered uselessly


async def ask(steps: Steps, call: Call, role: str) -> Heard:
    """A judge's failure is returned, never raised."""

    def model() -> str | None:
        attempts = reversed(steps.journal.run.attempts)
        return next((attempt.model for attempt in attempts if attempt.stage == call.stage and attempt.model), None)

    try:
        text = await steps.call(call, role)
    except CallFailed as failed:
        failure = failed.failures[call.require or ""]
        problem = f"{describe(failure).rstrip('.')}. {failure.cure}".strip()
        return Heard(model(), problem=problem, down=failure.kind not in ("invalid", "refusal"))
    except NexusError as error:
        return Heard(model(), problem=str(error), down=True)
    return Heard(model(), parse(text, Verdict))
