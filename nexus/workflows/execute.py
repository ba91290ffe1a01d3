"""`nexus execute`."""

from nexus.core.request import Request
from nexus.failover.call import Call
from nexus.workflows.session import Session


async def run(session: Session) -> None:
    if session.environment.full:
        from nexus.workflows.meta import run_full  # simple mode loads no catalog and no templates

        return await run_full(session)
    session.steps.announce("answer", "Assistant")
    if not session.environment.options.dry_run:
        async with session.editing():
            request = Request(session.run.start.prompt, session.whereabouts, session.permission)
            await session.steps.call(Call("answer", request))
        session.final_stage = "answer"
