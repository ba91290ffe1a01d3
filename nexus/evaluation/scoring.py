"""From the judges' verdicts to one evaluation."""

from dataclasses import dataclass
from statistics import fmean

from nexus.core.request import Json
from nexus.evaluation.fit import Scale, panel_name
from nexus.evaluation.records import Judge, Records
from nexus.evaluation.rubric import WEIGHTS, Material, Verdict, grounded


@dataclass(frozen=True)
class Opinion:
    judge: Judge
    verdict: Verdict | None
    problem: str | None = None
    down: bool = False


def combine(opinions: list[Opinion], material: Material, records: Records) -> Json:
    verdicts = {opinion.judge: grounded(opinion.verdict, material) for opinion in opinions if opinion.verdict}
    totals = {judge: verdict.total for judge, verdict in verdicts.items()}
    defects = {
        (defect.quote, defect.problem): defect.model_dump()
        for verdict in verdicts.values()
        for defect in verdict.defects
    }
    score, margin = _score(totals, records) if totals else (None, None)
    interval = None
    if score is not None and margin is not None:
        interval = [round(Scale().hold(end), 2) for end in (score - margin, score + margin)]
    return {
        "score": score,
        "rawScore": round(fmean(totals.values()), 2) if totals else None,
        "calibrated": margin is not None,
        "interval": interval,
        "selfJudged": any(judge.is_author for judge in totals),
        "capped": bool(totals) and material.failed_a_check,
        "dimensions": {
            name: round(fmean(verdict.dimensions[name] for verdict in verdicts.values()), 2)
            for name in (WEIGHTS if verdicts else ())
        },
        "defects": list(defects.values()),
        "judges": [
            {
                "provider": opinion.judge.provider,
                "model": opinion.judge.model,
                "score": totals.get(opinion.judge),
                "justification": opinion.verdict.justification if opinion.verdict else None,
                "problem": opinion.problem,
            }
            for opinion in opinions
        ],
    }


def _score(totals: dict[Judge, float], records: Records) -> tuple[float, float | None]:
    """The score, and its margin if it is calibrated. The panel's own map beats a mean of mapped scores."""
    if panel := records.map(panel_name(judge.name for judge in totals)):
        return round(panel.at(fmean(totals.values())), 2), panel.margin
    scores, margins = [], []
    for judge, total in totals.items():
        if own := records.map(judge.name):
            scores.append(own.at(total))
            margins.append(own.margin)
        else:
            scores.append(Scale().hold(total + records.correction(judge)))
    return round(fmean(scores), 2), max(margins) if len(margins) == len(scores) else None
