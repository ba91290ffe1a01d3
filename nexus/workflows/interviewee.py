"""The user's side of an interview. All that they say is a step of its own, so a resumed run does not ask again."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass

from nexus.core import events as ev
from nexus.core.errors import UsageError
from nexus.core.text import count
from nexus.workflows.insights import Insight
from nexus.workflows.session import Session

NO_ANSWERS = "An interview needs answers. Type them on a terminal, or pipe them in, one a line."
HOW_TO_DROP = 'Enter keeps them all. To drop some, give their numbers, as in "2 4-5", or "all".'


@dataclass
class Interviewee:
    session: Session
    questions: int

    @property
    def saved(self) -> int:
        stages = self.session.run.stages.values()
        return sum(stage.id.startswith("answer.") and bool(stage.output) for stage in stages)

    async def answer(self, number: int, label: str, question: str) -> str:
        """Empty if the user has finished early."""
        session, heading = self.session, f"Question {number} of {self.questions} · {label}"
        stage = session.run.stages.get(f"answer.{number}")
        if not session.asker:
            session.journal.record(ev.Progress(f"{heading}: {question}"))
        if stage and stage.status == "ok":
            return stage.output
        lines = await self._hear(heading, question, first=number == 1)
        if not lines and number == 1:
            raise UsageError(NO_ANSWERS)
        # Lines that came early are saved at once: the pipe will be gone by the time of a resume.
        for place, line in zip(range(number, self.questions + 1), lines or [""], strict=False):
            await self._save(f"answer.{place}", "Your answer", line)
        if (surplus := number + len(lines) - 1 - self.questions) > 0:
            session.notice(f"Left unused: {count(surplus, 'line')} after the last answer. --questions asks more.")
        return lines[0] if lines else ""

    async def save_waiting(self) -> None:
        """For when the interview stops with answers still unread in the pipe."""
        if not self.session.asker and self.session.piped_lines:
            with suppress(TimeoutError, UsageError):
                lines = await asyncio.wait_for(self.session.piped_lines(), 0.2)
                for place, line in zip(range(self.saved + 1, self.questions + 1), lines, strict=False):
                    await self._save(f"answer.{place}", "Your answer", line)

    async def kept(self, insights: list[Insight]) -> list[Insight]:
        asker, session = self.session.asker, self.session

        async def review() -> str:
            if not asker:
                return ""
            listed = "\n".join(f'{n}. {insight.text}\n   "{insight.quote}"' for n, insight in enumerate(insights, 1))
            reply = await asker.ask(f"\nTo be remembered for this project:\n{listed}\n\n{HOW_TO_DROP}")
            while dropped(reply, len(insights)) is None:
                reply = await asker.ask(f"Give numbers from 1 to {len(insights)}, or press Enter to keep them all.")
            return reply

        gone = dropped(await session.steps.step("review", "Dropped by you", review), len(insights)) or set()
        return [insight for number, insight in enumerate(insights, 1) if number not in gone]

    async def _hear(self, heading: str, question: str, first: bool) -> list[str]:
        if not (asker := self.session.asker):
            if not self.session.piped_lines:
                raise UsageError(NO_ANSWERS)
            return await self.session.piped_lines()
        hint = " (one line an answer; Enter twice finishes early)" * first
        typed = await asker.ask(f"\n{heading}{hint}\n{question}")
        typed = typed or await asker.ask("Press Enter again to finish here, or type your answer.")
        return [typed] if typed else []

    async def _save(self, id: str, role: str, text: str) -> None:
        async def given() -> str:
            return text

        await self.session.steps.step(id, role, given)


def dropped(reply: str, total: int) -> set[int] | None:
    """The numbers that a reply names. None if it cannot be understood."""
    if reply.strip().lower() == "all":
        return set(range(1, total + 1))
    numbers: set[int] = set()
    for word in re.findall(r"[^\s,;]+", reply):
        span = re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?\.?", word)
        if not span or not 1 <= (first := int(span[1])) <= (last := int(span[2] or first)) <= total:
            return None
        numbers.update(range(first, last + 1))
    return numbers
