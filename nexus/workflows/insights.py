"""What an interview learns. An insight counts only if the user's own words can be found behind it."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from nexus.catalog.items import key_of

Kind = Literal["goal", "constraint", "preference", "decision", "fact", "concern"]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=600)]
QUOTED_SHARE = 0.6  # of a quote that must be in the answer in one piece; models tidy what they copy


class Claim(BaseModel):
    quote: Sentence
    kind: Kind
    text: Sentence


class Opening(BaseModel):
    question: Sentence


class Closing(BaseModel):
    insights: list[Claim] = Field(max_length=5)


class Turn(Opening, Closing):
    pass


@dataclass(frozen=True)
class Insight:
    kind: Kind
    text: str
    quote: str
    answer: int  # counted from 1

    @property
    def memory(self) -> str:
        return f'{self.text} (The user said: "{self.quote}")'


def grounded(claim: Claim, answers: list[str]) -> Insight | None:
    """It quotes whole sentences as the user wrote them: "use tabs" would misquote "Never use tabs"."""
    quote = key_of(claim.quote) or claim.quote
    best, found = 0, None
    for number, answer in enumerate(answers, 1):
        sentences = re.split(r"(?<=[.!?])(?=\s+[^\sa-z])|(?<=\u3002)", answer)
        keys = [key_of(sentence) or sentence for sentence in sentences]
        start, size = _longest_piece(quote, "".join(keys))
        if size >= max(best, QUOTED_SHARE * len(quote)):
            spans = zip(sentences, keys, accumulate(map(len, keys)), strict=True)
            words = "".join(sentence for sentence, key, end in spans if end > start and end - len(key) < start + size)
            best, found = size, Insight(claim.kind, " ".join(claim.text.split()), words.strip(), number)
    return found


def _longest_piece(quote: str, text: str) -> tuple[int, int]:
    if quote in text:
        return text.index(quote), len(quote)
    match = SequenceMatcher(None, text, quote, autojunk=False).find_longest_match()
    return match.a, match.size
