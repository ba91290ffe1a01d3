"""The pattern commands from a cold process, with a Fabric of 250 patterns installed."""

from statistics import median

from tests.rig.world import World

PARAGRAPH = "Read the whole of the input, and note each claim together with its evidence.\n"
CASES = [
    (["list"], "0.4 s"),
    (["list", "--json"], "0.4 s"),
    (["search", "xylophone"], "-"),
    (["run", "summarize", "Text", "--mode", "simulate"], "-"),
]


def measure():
    with World() as world:
        for number in range(250):
            body = "# Purpose\n\n" + PARAGRAPH * (60 if number else 3000)  # Fabric's largest has 231 KB
            world.write(f"~/.config/fabric/patterns/pattern_{number}/system.md", body)
        assert len(world.nexus("pattern", "list", "--json").json) > 250
        for argv, target in CASES:
            results = [world.nexus("pattern", *argv) for _ in range(9)]
            assert all(result.code == 0 for result in results), results[0].err
            yield f"`nexus pattern {' '.join(argv)}`", f"{median(result.seconds for result in results):.2f} s", target
