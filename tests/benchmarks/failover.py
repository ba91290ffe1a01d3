"""From Claude Code's first failed request to Codex's first request."""

from statistics import median

from tests.rig.steps import Fault, Say
from tests.rig.world import World

STALL = 5
TARGETS = {
    **dict.fromkeys(["quota", "billing", "401", "context", "429-wait", "429-long-wait"], 1),
    **dict.fromkeys(["429", "500", "overloaded", "cut", "empty", "html"], 3),
    **dict.fromkeys(["hang", "stall"], STALL + 2),
}


def switch(fault, first="claude", second="codex"):
    with World(**{first: [Fault(fault)]}) as world:
        world.configure(providers={"settings": {first: {"stallSeconds": STALL}}})
        assert world.execute("Hello", "--provider", first).code == 0
        return world.api.to(second)[0].at - world.api.to(first)[0].at


def measure():
    for fault, target in TARGETS.items():
        times = [switch(fault) for _ in range(3)]
        yield f"Claude Code to Codex: {fault}", f"{median(times):.2f} s (worst {max(times):.2f})", f"{target} s"
    for fault, first_sign, patience in [("quota", 0, 0), ("429", 0, 2), ("cut", 0.1, 2), ("500", 3, 2)]:
        seconds = median(switch(fault, "codex", "claude") for _ in range(3))
        yield f"Codex to Claude Code: {fault}", f"{seconds:.2f} s", f"{first_sign + patience + 1:g} s"
    with World(claude=[Fault("500"), Say()]) as world:
        world.execute("Hello")
        yield "Switches after one blip", str(len(world.api.to("codex"))), "0"
    with World(claude=[Fault("quota")]) as world:
        for _ in range(6):
            world.execute("Hello")
        yield "Requests in a quota cooldown, over five runs", str(len(world.api.to("claude")) - 1), "0"
