"""Filling a pattern by Fabric's rules. It takes one pass, so braces in a value or in the input stay text."""

import re
from collections.abc import Mapping

from nexus.catalog.items import Pattern
from nexus.core.errors import UsageError

INPUT = "input"
SLOT = re.compile(r"\{\{([^{}]+)\}\}")


def fill(body: str, text: str, variables: Mapping[str, str]) -> str:
    if INPUT not in SLOT.findall(body):
        body += "{{input}}" if body.endswith("\n") else "\n{{input}}"
    values = {**variables, INPUT: text}
    return SLOT.sub(lambda slot: values.get(slot[1], slot[0]), body)


def variables_of(body: str) -> list[str]:
    """The plain names. Other braces, such as `{{ .Title }}`, belong to some template that the pattern talks about."""
    names = dict.fromkeys(SLOT.findall(body))
    return [name for name in names if name != INPUT and re.fullmatch(r"\w[\w-]*", name)]


def mismatches(body: str, variables: Mapping[str, str]) -> list[str]:
    """A notice for the names that got no value, and one for the values that have no place."""
    notices = []
    if missing := [name for name in variables_of(body) if name not in variables]:
        notices.append(f"Sent as written, with no value: {_slots(missing)}. To give one: -v {missing[0]}=VALUE")
    if unused := [name for name in variables if name not in SLOT.findall(body)]:
        notices.append(f"The pattern has no {_slots(unused)}, so that -v is not used.")
    return notices


def refuse_calls(pattern: Pattern) -> None:
    """Fabric's plug-ins and extensions read files, fetch addresses and start programs."""
    if calls := dict.fromkeys(re.findall(r"\{\{((?:plugin|ext):[\w.-]*(?::[\w.-]+)?)", pattern.body)):
        raise UsageError(
            f"{pattern.file} calls {', '.join(calls)}, and Nexus runs no Fabric plug-in or extension. "
            "Put a {{name}} in its place, and give the value with -v name=VALUE."
        )


def _slots(names: list[str]) -> str:
    return ", ".join("{{" + name + "}}" for name in names)
