"""Linear maps from judges' scores to a person's, and how well they do on ratings that they have not seen."""

import hashlib
import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import correlation, fmean, linear_regression, median

from nexus.core.request import Json
from nexus.evaluation.rubric import HIGHEST, LOWEST

FOLDS = 5
RATINGS_TO_APPLY = 10
# A benched judge earns no new ratings, so one that ranks answers tolerably is given longer to beat the constant.
RATINGS_TO_BENCH, RATINGS_TO_BENCH_ANYWAY, TOLERABLE_RANKING = 20, 50, 0.2
COVERAGE = 0.9


@dataclass(frozen=True)
class Scale:
    low: float = LOWEST
    high: float = HIGHEST

    def hold(self, score: float) -> float:
        return min(max(score, self.low), self.high)


@dataclass(frozen=True)
class Rating:
    item: str
    group: str  # its items are held out together
    judge: str
    score: float
    human: float


@dataclass(frozen=True)
class Line:
    slope: float
    intercept: float

    def at(self, score: float, scale: Scale) -> float:
        return scale.hold(self.slope * score + self.intercept)


@dataclass(frozen=True)
class Fit:
    """A figure is None where the ratings are too few, or too alike, to give it."""

    judge: str
    n: int
    line: Line
    raw_mae: float
    spearman: float | None
    calibrated_mae: float | None = None
    constant_mae: float | None = None
    margin: float | None = None
    informative: bool | None = None
    applies: bool = False

    def document(self) -> Json:
        figures = {
            "rawMae": self.raw_mae,
            "calibratedMae": self.calibrated_mae,
            "constantMae": self.constant_mae,
            "spearman": self.spearman,
            "margin": self.margin,
            "slope": self.line.slope,
            "intercept": self.line.intercept,
        }
        rounded = {key: None if value is None else round(value, 4) for key, value in figures.items()}
        return {"judge": self.judge, "n": self.n, **rounded, "informative": self.informative, "applies": self.applies}


def panel_name(judges: Iterable[str]) -> str:
    return " + ".join(sorted(judges))


def fit_all(ratings: Sequence[Rating], scale: Scale) -> tuple[list[Fit], Fit | None]:
    """Each judge's fit, and the panel's."""
    by_judge = defaultdict(list)
    for rating in ratings:
        by_judge[rating.judge].append(rating)
    fits = [fit(own, scale) for _, own in sorted(by_judge.items())]
    benched = {found.judge for found in fits if found.informative is False}
    seated = [rating for rating in ratings if rating.judge not in benched] or ratings
    return fits, fit(_panel_means(seated), scale) if ratings else None


def fit(ratings: Sequence[Rating], scale: Scale) -> Fit:
    scores, humans = [rating.score for rating in ratings], [rating.human for rating in ratings]
    raw = fmean(abs(rating.score - rating.human) for rating in ratings)
    spearman = correlation(_ranks(scores), _ranks(humans)) if _varies(scores) and _varies(humans) else None
    found = Fit(ratings[0].judge, len(ratings), _line(ratings), raw, spearman)
    groups = {rating.group for rating in ratings}
    if len(groups) < FOLDS:
        return found
    errors, constant_errors = _held_out(ratings, groups, scale)
    calibrated, constant = fmean(errors), fmean(constant_errors)
    informative = None
    if len(ratings) >= RATINGS_TO_APPLY and _varies(humans):
        if (spearman or 0) > 0 and _below(min(raw, calibrated), constant):
            informative = True
        elif len(ratings) >= (RATINGS_TO_BENCH if (spearman or 0) < TOLERABLE_RANKING else RATINGS_TO_BENCH_ANYWAY):
            informative = False
    margin = sorted(errors)[min(math.ceil(COVERAGE * (len(errors) + 1)), len(errors)) - 1]
    return replace(
        found,
        calibrated_mae=calibrated,
        constant_mae=constant,
        margin=margin,
        informative=informative,
        applies=bool(informative) and _below(calibrated, raw),
    )


def _held_out(ratings: Sequence[Rating], groups: set[str], scale: Scale) -> tuple[list[float], list[float]]:
    """The errors of the map and of a constant guess. Folds go by hash, so the order of the rows changes nothing."""
    shuffled = sorted(groups, key=lambda group: hashlib.sha256(group.encode()).digest())
    errors: list[float] = []
    constant_errors: list[float] = []
    for fold in range(FOLDS):
        held = set(shuffled[fold::FOLDS])
        training = [rating for rating in ratings if rating.group not in held]
        line, guess = _line(training), median(rating.human for rating in training)
        for rating in ratings:
            if rating.group in held:
                errors.append(abs(line.at(rating.score, scale) - rating.human))
                constant_errors.append(abs(guess - rating.human))
    return errors, constant_errors


def _line(ratings: Sequence[Rating]) -> Line:
    """Least squares, but never downhill: a map must not turn a judge's praise into blame."""
    scores, humans = [rating.score for rating in ratings], [rating.human for rating in ratings]
    if _varies(scores) and (line := Line(*linear_regression(scores, humans))).slope > 0:
        return line
    return Line(0, fmean(humans))


def _panel_means(ratings: Sequence[Rating]) -> list[Rating]:
    """A map holds for one set of judges: the one that sat together most often, or else the busiest judge."""
    by_item = defaultdict(list)
    for rating in ratings:
        by_item[rating.item].append(rating)
    sittings = [(panel_name(rating.judge for rating in own), own) for own in by_item.values()]
    counts = Counter([name for name, own in sittings if len(own) > 1] or [name for name, _ in sittings])
    panel = max(sorted(counts), key=counts.__getitem__)
    return [
        replace(own[0], judge=panel, score=fmean(rating.score for rating in own))
        for name, own in sittings
        if name == panel
    ]


def _ranks(values: list[float]) -> list[float]:
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value)) / 2 for value in values]


def _varies(values: list[float]) -> bool:
    return _below(min(values), max(values))


def _below(one: float, other: float) -> bool:
    """By more than rounding."""
    return one < other - 1e-9
