"""Running git."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from nexus.core.errors import NexusError

# Without these, commands that only read still rewrite the index or start a daemon.
READ_ONLY_ENV = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "diff.autoRefreshIndex",
    "GIT_CONFIG_VALUE_0": "false",
    "GIT_CONFIG_KEY_1": "core.fsmonitor",
    "GIT_CONFIG_VALUE_1": "false",
}


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = READ_ONLY_ENV, check: bool = True
) -> bytes:
    # Inside a git hook, GIT_DIR and GIT_INDEX_FILE would point every command at the hook's repository.
    keep = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name in keep}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, input=stdin, capture_output=True, env={**inherited, **env}
        )
    except FileNotFoundError:
        raise NexusError("This needs the git program, which is not on the PATH. Install git.") from None
    if check and done.returncode:
        raise NexusError(f"git {arguments[0]} failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def names(output: bytes) -> list[str]:
    """The fields of output made with -z."""
    return os.fsdecode(output).split("\0")[:-1]


def nul_joined(paths: list[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))
