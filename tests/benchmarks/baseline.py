"""The same switch without Nexus. It takes three minutes."""

from tests.rig.steps import Fault
from tests.rig.world import World


def measure():
    with World(claude=[Fault("500")]) as world:
        world.run("sh", "-c", "claude -p Hello || codex exec --skip-git-repo-check Hello", timeout=400)
        seconds = world.api.to("codex")[0].at - world.api.to("claude")[0].at
        yield r"`claude -p … \|\| codex exec …`: 500", f"{seconds:.0f} s", "-"
