"""The prompt, from the argument and from piped input."""

import os
import re
import select
import stat
import sys
from typing import Any

from typer.core import TyperCommand

from nexus.core.errors import UsageError
from nexus.ui.terminal import say

MAX_BYTES = 10 * 2**20
SILENCE_SECONDS = 2


class TakesText(TyperCommand):
    """Takes an argument such as "- fix this" or "--help me" for text, though it starts with a dash."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        texts = [arg for arg in args if re.match(r"-[^\s=]*\s", arg)]
        if texts and "--" not in args:
            args = [*(arg for arg in args if arg not in texts), "--", *texts]
        return super().parse_args(ctx, args)


def read_prompt(argument: str, no_stdin: bool) -> str:
    if argument == "-" and no_stdin:
        raise UsageError('"-" reads the prompt from standard input, which --no-stdin forbids. Drop one of them.')
    if argument == "-":
        prompt = _read_stdin()
    else:
        prompt = as_text(os.fsencode(argument), "The prompt")
        if not no_stdin and (piped := read_piped()).strip():
            prompt = f"{prompt}\n\n{piped}" if prompt else piped
    if not prompt.strip():
        raise UsageError('The prompt is empty. Give it as an argument, or pipe it in with "-".')
    return prompt


def read_piped(also_typed: bool = False) -> str:
    return _read_stdin() if sys.stdin and (also_typed or not sys.stdin.isatty()) else ""


def from_pipe() -> bool:
    """Whether standard input is another command's output."""
    return bool(sys.stdin) and stat.S_ISFIFO(os.fstat(0).st_mode)


def as_text(data: bytes, what: str) -> str:
    if len(data) > MAX_BYTES:
        raise UsageError(
            f"{what} is over the limit of 10 MiB. Send a part, or name the file and let the agent read it."
        )
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise UsageError(
        f"{what} is not UTF-8 text: it is binary, or in another encoding. Convert it to UTF-8, as with iconv."
    )


def _read_stdin() -> str:
    data, warned = bytearray(), False
    while sys.stdin and len(data) <= MAX_BYTES:
        if not select.select([0], [], [], None if warned else SILENCE_SECONDS)[0]:
            say("Waiting for standard input to end. If nothing is being piped in, add --no-stdin.")
            warned = True
        elif chunk := os.read(0, 1 << 20):
            data += chunk
        else:
            break
    return as_text(bytes(data), "The piped input")
