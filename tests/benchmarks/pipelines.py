"""Calls, depth, bytes and wall time of plans, with every model call taking 3 s."""

import itertools

from tests.rig.models import cast, outline, step
from tests.rig.world import World

DELAY = 3
DIALECTIC = outline(*(step("view", role) for role in ("User Advocate", "Pragmatist", "Contrarian")), step("decide"))
CASES = [
    ("`analyze --mode simple`", None, ["analyze", "Topic", "--mode", "simple"]),
    ("`swarm`, five roles, simple mode", None, ["swarm", "productDecision", "Goal", "--mode", "simple"]),
    ("`analyze`, full mode", None, ["analyze", "Topic"]),
    ("`execute`, full mode, a decision", DIALECTIC, ["execute", "A or B?"]),
    ("`execute`, full mode, a question", outline(step("answer")), ["execute", "Why?"]),
]


def measure():
    for name, plan, argv in CASES:
        with World(**cast(plan, DELAY)) as world:
            result = world.nexus(*argv)
            assert result.code == 0, result.err
            times = [request.at for request in world.api.requests]
            levels = 1 + sum(later - earlier > DELAY / 2 for earlier, later in itertools.pairwise(times))
            kilobytes = sum(len(request.text) for request in world.api.requests) / 1000
            extra = result.seconds / levels - DELAY
            yield (
                name,
                f"{len(times)} calls, {levels} deep, {kilobytes:.0f} KB, +{extra:.2f} s a level",
                "+1.25 s a level",
            )
