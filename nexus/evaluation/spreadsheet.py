"""Ratings from a CSV with the columns item, judge, score, human and, if wanted, group."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator

from nexus.core.errors import UsageError
from nexus.core.text import one_line
from nexus.evaluation.fit import Rating, Scale

REQUIRED = ("item", "judge", "score", "human")
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
NUMBER = r"-?\d{1,6}(?:\.\d+)?"


def read_scale(text: str) -> Scale:
    found = re.fullmatch(rf"\s*({NUMBER})\s*(?:-|\u2013|\.\.|to)\s*({NUMBER})\s*", text)
    if not found or float(found[1]) >= float(found[2]):
        raise UsageError(f'--scale takes the lowest and the highest score, such as 1-5, not "{text}".')
    return Scale(float(found[1]), float(found[2]))


def read_ratings(text: str, name: str, scale: Scale) -> tuple[list[Rating], int]:
    """The ratings, and how many rows were left out for want of a score."""
    ratings: dict[tuple[str, str], Rating] = {}
    items: dict[str, Rating] = {}
    spellings: dict[str, str] = {}
    unscored = 0
    for line, row in _rows(text, name):
        try:
            if {row["score"].lower(), row["human"].lower()} & MISSING:
                unscored += 1
                continue
            row["judge"] = spellings.setdefault(row["judge"].casefold().rstrip("."), row["judge"])
            rating = _rating(row, scale)
            first = items.setdefault(rating.item, rating)
            if (first.human, first.group) != (rating.human, rating.group):
                raise ValueError(f'item "{rating.item}" has another human score or group above. Give each item one.')
            if ratings.setdefault((rating.item, rating.judge), rating) != rating:
                raise ValueError(f'"{rating.judge}" scores item "{rating.item}" a second time. Keep one of the rows.')
        except ValueError as error:
            raise UsageError(f"{name}, line {line}: {one_line(str(error))}") from None
    if not ratings:
        raise UsageError(f"{name} has no row with both a score and a human score. Add some below the header.")
    return list(ratings.values()), unscored


def _rating(row: dict[str, str], scale: Scale) -> Rating:
    for column in ("item", "judge"):
        if not row[column]:
            raise ValueError(f"the {column} is empty. Name it in every row.")
    score, human = (_number(row[column], column, scale) for column in ("score", "human"))
    # Tables of numbers are often saved with the id 7 as 7.0.
    item, group = (re.sub(r"^(\d+)[.,]0+$", r"\1", row.get(column, "")) for column in ("item", "group"))
    return Rating(item, group or f"item {item}", row["judge"], score, human)


def _number(text: str, column: str, scale: Scale) -> float:
    # On a scale that stays below 1,000, a comma can only be a decimal one.
    spelt = text.replace(",", ".") if max(-scale.low, scale.high) < 1000 else text
    try:
        number = float(spelt.replace("\u2212", "-"))
    except ValueError:
        raise ValueError(f'the {column} "{one_line(text, 40)}" is no number. Write it like 3.5.') from None
    if not scale.low <= number <= scale.high:
        raise ValueError(f"the {column} {text} is outside {scale.low:g}-{scale.high:g}. Correct it, or set --scale.")
    return number


def _rows(text: str, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """What lies below the header, with the line numbers."""
    lines = io.StringIO(text, newline=None).readlines()
    start, delimiter, header = _header(lines, name)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1  # where the row begins, which is where a quote was left open
    try:
        for row in reader:
            cells = [" ".join(unicodedata.normalize("NFKC", cell).split()) for cell in row]
            if any(cells[len(header) :]):
                raise csv.Error("it has more cells than the header")
            if any(cells) and [cell.lower() for cell in cells] != header:
                yield line, dict(zip(header, cells + [""] * len(header), strict=False))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{name}, line {line}: {error}. Check its quotes and commas.") from None


def _header(lines: list[str], name: str) -> tuple[int, str, list[str]]:
    """Its line number, its delimiter and its names. A title may stand above it."""
    for number, line in enumerate(lines[:50], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
            names = [cell.strip().lower() for cell in cells]
            if set(REQUIRED) <= set(names):
                if twice := [column for column in (*REQUIRED, "group") if names.count(column) > 1]:
                    raise UsageError(f'{name} has two columns named "{twice[0]}". Rename one.')
                return number, delimiter, names
    raise UsageError(f"{name} has no header with the columns {', '.join(REQUIRED)}. Add one; group is optional.")
