"""Questions to the user, on a terminal."""

import asyncio
import os
import signal
import sys
import textwrap
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from nexus.ui.terminal import console, say, visible


class TerminalAsker:
    def __init__(self, pause: Callable[[], AbstractContextManager[object]] = nullcontext) -> None:
        self._pause = pause  # takes the live view off the screen

    @staticmethod
    def is_possible() -> bool:
        return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()

    async def confirm(self, question: str) -> bool:
        return (await self._line(f"{question} [y/N] ")).lower() in ("y", "yes")

    async def ask(self, question: str) -> str:
        """With a line editor, since a terminal's own cuts a long line and takes a paste for several answers."""
        from prompt_toolkit import PromptSession
        from prompt_toolkit.output.vt100 import Vt100_Output

        screen = Vt100_Output.from_pty(sys.stderr)
        screen.enable_cpr = False
        with self._pause():
            print(_wrapped(visible(question)), file=sys.stderr, flush=True)
            editor: PromptSession[str] = PromptSession(output=screen, interrupt_exception=InterruptedError)
            try:
                return (await editor.prompt_async("> ", handle_sigint=False)).strip()
            except EOFError:
                return ""
            except InterruptedError:  # the editor reads Ctrl-C as a key
                signal.raise_signal(signal.SIGINT)
                return await asyncio.Future[str]()

    async def _line(self, prompt: str) -> str:
        """Read on the loop, not in a thread, so that Ctrl-C need not wait for Enter."""
        loop, typed = asyncio.get_running_loop(), asyncio.Event()
        with self._pause():
            print(_wrapped(visible(prompt)), end="", file=sys.stderr, flush=True)
            loop.add_reader(0, typed.set)
            try:
                await typed.wait()
            except asyncio.CancelledError:
                say("")  # ends the line that holds the ^C
                raise
            finally:
                loop.remove_reader(0)
            return os.read(0, 65536).decode(errors="replace").strip()


def _wrapped(prompt: str) -> str:
    """Broken between words, where a terminal would break inside them. The space before the cursor stays."""
    width, lines = console(stderr=True).width, []
    for line in prompt.split("\n"):
        indent = " " * (len(line) - len(line.lstrip("0123456789. ")))
        lines.append(textwrap.fill(line, width, subsequent_indent=indent[:4], break_on_hyphens=False))
    return "\n".join(lines) + " " * prompt.endswith(" ")
