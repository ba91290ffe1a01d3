"""`nexus execute`."""

from nexus.core.request import Request
from nexus.failover.call import Call
from nexus.workflows.session import Session


async def run(session: Session) -> None:
    start, environment = session.run.start, session.environment
    folder = start.arguments.get("folder", ".")
    system = "" if folder == "." else f"The user is working in the project's folder {folder}/."
    session.steps.announce("answer", "Assistant")
    if environment.options.dry_run:
        return
    async with session.editing():
        await session.steps.call(Call("answer", Request(start.prompt, system, environment.permission)))
    session.final_stage = "answer"
