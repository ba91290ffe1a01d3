"""Whether a text parses as Python, JSON, YAML or TOML. Nothing in it is run."""

import ast
import json
import re
import tomllib
import warnings
from collections.abc import Callable

LANGUAGES = {"py": "python", "python3": "python", "yml": "yaml", "js": "javascript", "mjs": "javascript"}
# The project may be written for a newer Python than the one that runs Nexus.
NEWER_PYTHON = (
    r"""(?m)^[ \t]*(type \w+.*=|(async def|def|class) \w+\[|except\*? [\w.]+,|lazy )|\bt["']|\bf["'].*\{[^}]*["'\\]"""
)


def problem(language: str, text: str) -> str | None:
    """What the parser objects to, if there is one for the language."""
    try:
        return PARSERS[language](text) if language in PARSERS else None
    except (RecursionError, MemoryError):
        return None


def _python(text: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        newer = re.search(NEWER_PYTHON, error.text or "") or error.msg.startswith("f-string")
        return None if newer else f"line {error.lineno}: {error.msg}"
    except ValueError as error:
        return str(error)
    return None


def _json(text: str) -> str | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg}"
    return None


def _yaml(text: str) -> str | None:
    import yaml

    try:
        list(yaml.parse(text, yaml.SafeLoader))  # parsing alone leaves custom tags and outside anchors be
    except yaml.MarkedYAMLError as error:
        return f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        return str(error)
    return None


def _toml(text: str) -> str | None:
    try:
        tomllib.loads(text)
    except ValueError as error:
        return str(error)
    return None


PARSERS: dict[str, Callable[[str], str | None]] = {"python": _python, "json": _json, "yaml": _yaml, "toml": _toml}
