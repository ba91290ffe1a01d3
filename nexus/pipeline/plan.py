"""A plan: a graph of stages that is valid by construction. Its last stage gives the answer."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from nexus.core.request import Access, exceeds


@dataclass(frozen=True)
class Stage:
    id: str
    role: str
    system: str
    needs: tuple[str, ...] = ()
    access: Access = "none"
    needs_project: bool = False
    sees_changes: bool = False  # gets the run's diff so far
    view: bool = False  # one voice among several: it may be lost, and views are spread over the providers
    continues: str | None = None  # the view that this one builds on; with that one lost, so is this

    @property
    def edits(self) -> bool:
        return exceeds(self.access, "read")


@dataclass(frozen=True)
class Plan:
    """Raises ValueError for a graph that could not run. Each stage ends up after those that it needs."""

    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        by_id = {stage.id: stage for stage in self.stages}
        if not by_id or len(by_id) < len(self.stages):
            raise ValueError("a plan needs at least one stage, each with an id of its own")
        needed = {need for stage in self.stages for need in stage.needs}
        if dangling := needed - by_id.keys():
            raise ValueError(f"no stage is called {min(dangling)}")
        try:
            order = list(TopologicalSorter({stage.id: stage.needs for stage in self.stages}).static_order())
        except CycleError as error:
            raise ValueError(f"stages wait for each other: {', '.join(error.args[1])}") from None
        if len(ends := by_id.keys() - needed) > 1:
            raise ValueError(f"only one stage can give the answer, but nothing reads {', '.join(sorted(ends))}")
        object.__setattr__(self, "stages", tuple(by_id[id] for id in order))

    @property
    def final(self) -> Stage:
        return self.stages[-1]

    @property
    def edits(self) -> bool:
        return any(stage.edits for stage in self.stages)

    def within(self, calls: int) -> "Plan":
        if len(self.stages) > calls:
            raise ValueError(f"the plan takes {len(self.stages)} calls, and at most {calls} are allowed")
        return self
