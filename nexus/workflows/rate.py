"""`nexus rate`: the user's own score, kept beside the judges' scores of the same answer."""

import sqlite3

from nexus.core.errors import UsageError
from nexus.core.request import Json
from nexus.evaluation.fit import Rating
from nexus.evaluation.records import Judge, Records
from nexus.evaluation.rubric import HIGHEST, LOWEST
from nexus.memory.decisions import reconsider_decision
from nexus.store import runs


def rate(db: sqlite3.Connection, project: str, prefix: str | None, score: float) -> Json:
    """Rating a run again replaces its rating."""
    if not LOWEST <= score <= HIGHEST:
        raise UsageError(f"A rating lies between {LOWEST} and {HIGHEST}, and {score:g} does not.")
    run = runs.find(db, project, prefix).run
    if run.start.simulated:
        raise UsageError(f"Run {run.id} was simulated, so no model judged it. Rate a real run.")
    evaluation = run.evaluation or {}
    if evaluation.get("score") is None:
        raise UsageError(
            f"Run {run.id} has no judge's score to compare yours with. Rate a run of `nexus evaluate` or --mode full."
        )
    records = Records(db)
    records.save_ratings(
        Rating(run.id, run.id, Judge(by["provider"], by["model"], evaluation["selfJudged"]).name, by["score"], score)
        for by in evaluation["judges"]
        if by["score"] is not None
    )
    reconsider_decision(db, run, score)
    rated = len({rating.item for rating in records.ratings()})
    return {"id": run.id, "rating": score, "score": evaluation["score"], "ratings": rated}
