"""How long scan's survey takes on a large repository."""

import statistics
import time

from nexus.workspace.survey import survey
from tests.rig.world import World

FILES = 50_000


def measure() -> list[tuple[str, str, str]]:
    with World() as world:
        for number in range(FILES):
            ending = ("py", "ts", "md", "go")[number % 4]
            world.write(f"part{number % 50}/unit{number % 2000}/file{number}.{ending}", f"x = {number % 100}\n")
        world.commit({})
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            found = survey(world.project)
            found.markdown()
            seconds.append(time.perf_counter() - began)
        assert len(found.files) == FILES
    return [(f"Survey of {FILES:,} files", f"{statistics.median(seconds):.2f} s", "at most 3 s")]
