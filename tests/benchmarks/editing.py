"""Checkpoints of a large repository, and the hand-off from a long run."""

import os
import time
from pathlib import Path
from unittest.mock import patch

from nexus.core import events as ev
from nexus.failover.handoff import hand_off, steps_of
from nexus.workspace.checkpoints import Checkpoints
from tests.rig.world import World


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def measure():
    entries = []
    for number in range(667):
        events = [
            ev.Text(f"Step {number}. " * 20),
            ev.ToolStarted(str(number), "command", f"pytest tests/test_{number}.py"),
        ]
        entries += [
            ev.Entry(0, event, "a", 1) for event in [*events, ev.ToolFinished(str(number), True, "a line\n" * 400)]
        ]
    diff = "".join(f"diff --git a/{number} b/{number}\n" + "+a new line\n" * 200 for number in range(50))
    seconds = timed(lambda: hand_off(steps_of(entries, "a"), [str(n) for n in range(50)], diff, 450_000))
    yield "Hand-off from 2,000 events, first in its process", f"{seconds * 1000:.0f} ms", "100 ms"

    with World() as world, patch.dict(os.environ, world.env, clear=True):
        for number in range(50_000):
            world.write(f"src/{number % 50}/{number % 97}/file_{number}.py", f"value = {number}\n" * 40)
        world.commit({".gitignore": "*.log\n"})
        checkpoints = Checkpoints(Path(world.project))
        yield "First checkpoint of 50,000 files in 4,900 folders", f"{timed(lambda: checkpoints.take('a')):.1f} s", "-"
        times = []
        for number in range(3):
            world.write(f"src/new_{number}.py", "x = 1\n")
            times.append(timed(lambda: checkpoints.take("b")))
        yield "Later checkpoints", f"{sorted(times)[1]:.2f} s", "1 s"
        yield "A whole editing run there", f"{world.execute('Go', '--permission', 'edit').seconds:.1f} s", "-"
