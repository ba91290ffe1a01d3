"""Journalled steps: one that has finished is replayed on resume instead of run again."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nexus.core import events as ev
from nexus.core.errors import NexusError
from nexus.failover.call import Call, Reply
from nexus.failover.executor import Executor
from nexus.store.journal import Journal

T = TypeVar("T")


async def together(*work: Coroutine[Any, Any, T]) -> list[T]:
    """Side by side. The first error stops the others, and is raised as itself once they have stopped."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(part) for part in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


@dataclass
class Steps:
    journal: Journal
    executor: Executor

    def announce(self, id: str, role: str, needs: Sequence[str] = ()) -> None:
        if id not in self.journal.run.stages:
            self.journal.record(ev.StagePlanned(role, list(needs)), id)

    async def call(self, call: Call, role: str = "") -> str:
        return await self.step(call.stage, role, lambda: self.executor.call(call))

    async def step(self, id: str, role: str, work: Callable[[], Awaitable[Reply | str]]) -> str:
        self.announce(id, role)
        stage = self.journal.run.stages[id]
        if stage.status != "ok":
            self.journal.record(ev.StageStarted(), id)
            try:
                done = await work()
            except NexusError:
                self.journal.record(ev.StageEnded("failed"), id)
                raise
            result = (done,) if isinstance(done, str) else (done.text, done.provider, done.degraded)
            self.journal.record(ev.StageEnded("ok", *result), id)
        return stage.output
