"""The entry point. Collecting garbage during imports, and tearing down at exit, would add a third to a short run."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    gc.set_threshold(200_000)
    from nexus.cli.main import run

    code = run()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
