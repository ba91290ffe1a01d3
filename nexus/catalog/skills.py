"""Which of a role's skills a goal calls for."""

import re

from nexus.catalog.items import Skill
from nexus.core.text import size

MAX_SKILLS = 3
STEM = 6
FILLER = "about also that their them they this user users wants when with from into your what mentions should"


def stems(text: str) -> set[str]:
    words = re.findall(r"[^\W_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:20_000]).lower())
    return {re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word)[:STEM] for word in words}


def fitting(skills: list[Skill], goal: str, room: int) -> dict[str, str]:
    """The text of the best-fitting skills by name, in at most `room` bytes. A long one gives its first sections."""
    wanted = stems(goal)
    scored = [(len(_cues(skill) & wanted), skill) for skill in skills]
    chosen = {}
    for score, skill in sorted(scored, key=lambda pair: -pair[0])[:MAX_SKILLS]:
        text = ""
        for section in re.split(r"(?m)^(?=#{1,3} )", skill.body) if score else []:
            if size(text + section) > room:
                break
            text += section
        if text.strip():
            chosen[skill.name] = text.strip()
            room -= size(text)
    return chosen


def _cues(skill: Skill) -> set[str]:
    described = " ".join(re.findall(r"\w{4,}", skill.description))
    return stems(f"{skill.name} {' '.join(skill.metadata.keywords) or described}") - stems(FILLER)
