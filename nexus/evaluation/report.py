"""An evaluation and an exam in words. Models' text is indented, so that Markdown leaves it as it is."""

from nexus.core.request import Json
from nexus.core.text import one_line
from nexus.evaluation.fit import COVERAGE

CELLS = 20


def headline(evaluation: Json) -> str:
    if evaluation["score"] is None:
        return f"Unscored. {evaluation['reason']}"
    labels = ["uncalibrated"]
    if evaluation["calibrated"]:
        low, high = evaluation["interval"]
        labels = [f"calibrated, {COVERAGE:.0%} interval {low:.1f} to {high:.1f}"]
    if evaluation["score"] != evaluation["rawScore"]:
        labels.append(f"raw {evaluation['rawScore']:g}")
    labels += ["self-judged"] * evaluation["selfJudged"] + ["simulated"] * evaluation["simulated"]
    return " · ".join([f"Score {evaluation['score']:g} of 10", *labels])


def bar(evaluation: Json, dimension: str) -> str:
    score = evaluation["dimensions"][dimension]
    filled = round(score * CELLS / 10)
    note = "  capped: a check failed" * (dimension == "correctness" and evaluation["capped"])
    return f"{dimension:<14}{'█' * filled}{'░' * (CELLS - filled)} {score:4.1f}{note}"


def judge_line(judge: Json) -> str:
    name = one_line("/".join(filter(None, [judge["provider"], judge["model"]])))
    return f"{name}: {judge['score']:g}" if judge["score"] else f"{name}: unscored, {one_line(judge['problem'])}"


def of_evaluation(evaluation: Json) -> str:
    parts = [headline(evaluation), _indented([bar(evaluation, name) for name in evaluation["dimensions"]])]
    parts += ["Judges:", _indented([judge_line(judge) for judge in evaluation["judges"]])]
    if defects := evaluation["defects"]:
        parts += ["Defects:", *(_indented([f'"{one_line(d["quote"])}"', one_line(d["problem"])]) for d in defects)]
    return "\n\n".join(parts)


def of_exam(exam: Json) -> str:
    parts = [f"{exam['pairs']} model-labelled pairs, each a sound answer and its twin with one defect:"]
    for judge in exam["judges"]:
        outcome = {True: "passed", False: "failed, and is benched", None: "no result"}[judge["passed"]]
        lines = [f"{one_line(judge['judge'])}: {outcome}"]
        if judge["reason"]:
            lines.append(f"  why        {one_line(judge['reason'])}")
        if judge["n"]:
            early = " (ended early)" * (judge["n"] < exam["pairs"])
            lines.append(f"  separated  {judge['separated']} of {judge['n']} pairs{early}")
        if judge["leniency"] is not None:
            means = f"sound answers got {judge['soundMean']:.1f}, flawed ones {judge['flawedMean']:.1f}"
            lines.append(f"  leniency   {judge['leniency']:+.1f}: {means}")
        if judge["correction"]:
            lines.append(f"  corrected  it inflates, so its scores are lowered by {-judge['correction']:g}")
        parts.append(_indented(lines))
    if exam["simulated"]:
        parts.append("This was simulated, so nothing was kept.")
    return "\n\n".join(parts)


def _indented(lines: list[str]) -> str:
    return "\n".join(f"    {line}" for line in lines)
