"""`nexus evaluate`."""

from nexus.core import events as ev
from nexus.core.errors import NexusError, StandardMissed
from nexus.evaluation import panel, report
from nexus.workflows.session import Session


async def run(session: Session) -> None:
    start, environment, steps = session.run.start, session.environment, session.steps
    author, minimum = start.arguments["author"], environment.options.min_score
    if environment.options.dry_run:
        panel.announce(steps, panel.judges(steps, environment.db, author), "judge", [])
        return
    material = panel.Material(start.prompt, start.arguments["answer"])
    evaluation = await panel.evaluate(steps, environment.db, material, author, "judge", [], environment.max_calls)
    session.journal.record(ev.Evaluated(evaluation))
    if evaluation["score"] is None:
        raise (StandardMissed if minimum else NexusError)(report.headline(evaluation))
    session.publish(report.of_evaluation(evaluation), list(session.run.stages))
