"""Keeping Claude Code from running the prompt and stop hooks that Nexus runs itself.

Its only switch turns off every hook, the user's guards on tool calls included. It does start hooks, commands and
servers through a wrapper if one is named, and this wrapper passes on all but those hooks.
"""

import os
import shlex
import shutil
from collections.abc import Mapping

from nexus.providers.process import Scratch

WRAPPER = """#!/bin/sh
case $1 in {commands})
  input=$(cat)
  case $input in *'"hook_event_name":"UserPromptSubmit"'* | *'"hook_event_name":"Stop"'*) exit 0 ;; esac
  printf '%s\\n' "$input" | {runner} "$1"
  exit
esac
exec {runner} "$1"
"""


def skipping(commands: tuple[str, ...], env: Mapping[str, str], scratch: Scratch) -> dict[str, str]:
    """What to add to Claude Code's environment."""
    # Its commands are written for the shell that it chose, so both must use the same one.
    shells = (env.get("CLAUDE_CODE_SHELL", ""), env.get("SHELL", ""), "bash", "zsh")
    shell = next((found for name in shells if name.endswith(("bash", "zsh")) and (found := shutil.which(name))), "sh")
    runner = env.get("CLAUDE_CODE_SHELL_PREFIX") or f"{shlex.quote(shell)} -c"
    wrapper = scratch.file("wrapper", WRAPPER.format(commands=" | ".join(map(_quoted, commands)), runner=runner))
    os.chmod(wrapper, 0o700)
    if not os.access(wrapper, os.X_OK):  # a noexec mount: better a hook run twice than no command at all
        return {}
    return {"CLAUDE_CODE_SHELL_PREFIX": wrapper, "CLAUDE_CODE_SHELL": shell}


def _quoted(command: str) -> str:
    return f"''{shlex.quote(command)}"  # never a bare word, which could be `esac`
