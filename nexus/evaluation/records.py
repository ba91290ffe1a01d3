"""What is known about each judge: its model, its exam, the user's ratings and the maps fitted to them."""

import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass

from nexus.evaluation.fit import Fit, Line, Rating, Scale
from nexus.providers.base import Provider
from nexus.store.database import connect, transaction


@dataclass(frozen=True)
class Judge:
    provider: str
    model: str | None
    is_author: bool = False

    @property
    def examinee(self) -> str:
        return f"{self.provider}/{self.model or 'default'}"

    @property
    def name(self) -> str:
        """Models favour their own text, so an author's scores are calibrated apart."""
        return self.examinee + " (self)" * self.is_author


@dataclass(frozen=True)
class Map:
    line: Line
    margin: float

    def at(self, score: float) -> float:
        return self.line.at(score, Scale())


class Records:
    def __init__(self, db: sqlite3.Connection, simulated: bool = False) -> None:
        self._db = connect(":memory:") if simulated else db

    def expected_model(self, provider: Provider) -> str | None:
        """A provider names its model only as it answers, so this is the one that last judged under its setting."""
        setting = provider.setup.settings.model
        query = "SELECT model FROM judge_models WHERE provider = ? AND setting = ?"
        row = self._db.execute(query, (provider.setup.name, setting or "")).fetchone()
        return row["model"] if row else setting

    def saw_model(self, provider: Provider, model: str | None) -> None:
        values = (provider.setup.name, provider.setup.settings.model or "", model)
        self._db.execute("INSERT OR REPLACE INTO judge_models VALUES (?, ?, ?)", values)

    def objection(self, judge: Judge, cloud: bool) -> str | None:
        """Why its scores may not count, with the cure."""
        exam = self._exam(judge)
        command = f"nexus calibrate --exam --provider {judge.provider}"
        if exam and not exam["passed"]:
            return f"{judge.model or 'it'} failed the exam. Choose another model, or repeat it: {command}"
        if not exam and not cloud:
            return f"a local model judges only once it has passed the exam: {command}"
        if self._informative(judge) is False:
            return f"{judge.name} is uninformative on your ratings. To start afresh: nexus calibrate --reset"
        return None

    def correction(self, judge: Judge) -> float:
        """The exam's, until the user's own ratings know better."""
        exam = self._exam(judge)
        return float(exam["correction"]) if exam and not self._informative(judge) else 0

    def map(self, name: str) -> Map | None:
        row = self._db.execute("SELECT * FROM fits WHERE judge = ? AND applies", (name,)).fetchone()
        return Map(Line(row["slope"], row["intercept"]), row["margin"]) if row else None

    def ratings(self) -> list[Rating]:
        return [Rating(*row) for row in self._db.execute("SELECT * FROM ratings")]

    def save_exam(self, judge: Judge, passed: bool, correction: float) -> None:
        self._db.execute("INSERT OR REPLACE INTO exams VALUES (?, ?, ?)", (judge.examinee, passed, correction))

    def save_ratings(self, ratings: Iterable[Rating]) -> None:
        with transaction(self._db):
            self._db.executemany("INSERT OR REPLACE INTO ratings VALUES (?, ?, ?, ?, ?)", map(astuple, ratings))

    def save_fits(self, fits: Iterable[Fit]) -> None:
        rows = [(fit.judge, fit.informative, fit.applies, *astuple(fit.line), fit.margin) for fit in fits]
        with transaction(self._db):
            self._db.execute("DELETE FROM fits")
            # A panel of one bears its judge's name, and the judge's own fit comes first.
            self._db.executemany("INSERT OR IGNORE INTO fits VALUES (?, ?, ?, ?, ?, ?)", rows)

    def forget(self) -> None:
        with transaction(self._db):
            for table in ("ratings", "fits", "exams"):
                self._db.execute(f"DELETE FROM {table}")

    def _informative(self, judge: Judge) -> bool | None:
        row = self._db.execute("SELECT informative FROM fits WHERE judge = ?", (judge.name,)).fetchone()
        return None if not row or row[0] is None else bool(row[0])

    def _exam(self, judge: Judge) -> sqlite3.Row | None:
        query = "SELECT * FROM exams WHERE judge = ?"
        row: sqlite3.Row | None = self._db.execute(query, (judge.examinee,)).fetchone()
        return row
