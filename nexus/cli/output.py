"""Standard output, for scripts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from nexus.ui.terminal import raw

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


class OutputClosed(Exception):
    """Stands in for BrokenPipeError, which typer would turn into a silent exit 1."""


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise OutputClosed from None


def print_json(document: object) -> None:
    with writing():
        raw(json.dumps(document, indent=2))
