"""The meta-pipeline: analyse the intent, compose a plan, settle what is open, and carry the plan out."""

from dataclasses import replace

from nexus.core import events as ev
from nexus.core.errors import PermissionNeeded
from nexus.core.request import Permission
from nexus.pipeline.builtin import built_in
from nexus.pipeline.composer import compose_outline, is_reliable
from nexus.pipeline.dialectic import Brief
from nexus.pipeline.outline import Ambiguity, plan_of
from nexus.workflows.context import beside, informed
from nexus.workflows.plans import brief_for, calls_left, carry_out, composes
from nexus.workflows.session import Session

NEEDS = {"edit": "change files in the project", "full": "run commands"}


async def run_full(session: Session) -> None:
    request = session.run.start.prompt
    brief = brief_for(session, request)
    if composes(session, least_calls=1):
        calls = session.environment.max_calls - 1
        outline = await beside(session, compose_outline(session.steps, brief, request, session.permission, calls))
    else:
        outline = built_in(request, session.permission, calls_left(session))
    reliable = is_reliable(session.steps)
    if not reliable and session.permission != "read":
        # A small model's plan might only talk about the change, and the run would still look done.
        outline = built_in(request, session.permission, calls_left(session))
    if reliable:
        await _settle_permission(session, outline.needs)
        brief = await _settle_ambiguities(session, replace(brief, criteria=outline.criteria), outline.ambiguities)
    brief = await informed(session, brief)
    await carry_out(session, plan_of(outline, brief, session.permission, calls_left(session), reliable))


async def _settle_permission(session: Session, needed: Permission) -> None:
    if needed == "read" or session.permission in (needed, "full"):
        return
    problem = f"This task needs to {NEEDS[needed]}, and has {session.permission} permission."
    if session.permission == "edit" or session.environment.options.dry_run:
        session.notice(f"{problem} To allow it, add --permission {needed}.")
    elif session.asker and await session.asker.confirm(f"{problem} Grant {needed} permission for this run?"):
        session.journal.record(ev.PermissionGranted(needed))
    else:
        raise PermissionNeeded(f"{problem} Nothing was done. To allow it, add --permission {needed}.")


async def _settle_ambiguities(session: Session, brief: Brief, ambiguities: list[Ambiguity]) -> Brief:
    """Each answer is a step of its own, so a resumed run does not ask again."""
    asker = None if session.environment.options.dry_run else session.asker
    clarifications, assumptions = [], []
    for number, open_point in enumerate(ambiguities, 1):

        async def ask(point: Ambiguity = open_point) -> str:
            return await asker.ask(f"{point.question}\n(Enter alone assumes: {point.assumption})") if asker else ""

        id = f"clarify.{number}"
        answer = await session.steps.step(id, "Question to you", ask) if asker or id in session.run.stages else ""
        if answer:
            clarifications.append(f"{open_point.question} {answer}")
        else:
            assumptions.append(open_point.assumption)
            session.notice(f"Assuming: {open_point.assumption}")
    return replace(brief, clarifications=clarifications, assumptions=assumptions)
