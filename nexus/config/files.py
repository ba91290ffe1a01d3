"""Reading settings files and laying one over another."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from nexus.config.settings import Settings
from nexus.core.errors import UsageError
from nexus.core.request import Json

MAX_BYTES = 1_000_000


def read_settings(file: Path | None) -> Settings:
    if file is None or not file.exists():
        return Settings.model_construct()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise UsageError(f"{file} is over the limit of 1 MB for a settings file.")
        return Settings.model_validate(json.loads(file.read_bytes() or b"{}", object_pairs_hook=_without_repeats))
    except ValidationError as error:
        raise UsageError(f"{file}: {problems(error)}") from None
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{file}, line {error.lineno}, column {error.colno}: {error.msg}. "
            "It must be plain JSON, with no comments and no trailing commas."
        ) from None
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{file} is nested too deeply to be a settings file.") from None
    except (OSError, ValueError) as error:
        raise UsageError(f"{file} cannot be read: {error}") from None


def overlay(base: Settings, top: Settings) -> Settings:
    if not top.model_fields_set:
        return base
    return Settings.model_validate(_merge(given(base), given(top)))


def given(settings: Settings) -> Json:
    """Only what the file itself said."""
    return settings.model_dump(by_alias=True, exclude_unset=True)


def problems(error: ValidationError) -> str:
    lines = []
    for problem in error.errors()[:5]:
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "model_type":
            message = "expected keys with values, as in {…}"
        where = ".".join(str(part) for part in problem["loc"])
        lines.append(f"{where}: {message}" if where else message)
    return "; ".join(lines)


def _merge(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _merge(base.get(key), value) for key, value in top.items()}
    return top


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    seen = set()
    for key, _ in pairs:
        if key.lower() in seen:
            raise ValueError(f'the key "{key}" appears twice. Remove one.')
        seen.add(key.lower())
    return dict(pairs)
