"""`nexus init`: a short settings file that needs no trust."""

import json
import tomllib
from contextlib import suppress
from pathlib import Path

from nexus.core.errors import UsageError
from nexus.core.paths import PROJECT_FILE
from nexus.core.request import Json

# The file that marks each type, and where in it the project's name stands.
MARKERS = [
    ("package.json", "node", ["name"]),
    ("pyproject.toml", "python", ["project", "name"]),
    ("Cargo.toml", "rust", ["package", "name"]),
    ("go.mod", "go", []),
    ("setup.py", "python", []),
    ("requirements.txt", "python", []),
    ("pom.xml", "java", []),
    ("build.gradle", "java", []),
    ("Gemfile", "ruby", []),
]


def init(folder: Path) -> Json:
    file = folder / PROJECT_FILE
    project = _detect(folder)
    try:
        with file.open("x", encoding="utf-8") as handle:
            handle.write(json.dumps({"version": "1.0", "project": project}, indent=2) + "\n")
    except FileExistsError:
        return {"file": str(file), "created": False}
    except OSError as error:
        raise UsageError(
            f"Cannot write {file}: {error.strerror}. Run this in a folder that you may write to."
        ) from None
    return {"file": str(file), "created": True, "project": project}


def _detect(folder: Path) -> Json:
    for marker, kind, keys in MARKERS:
        if (folder / marker).is_file():
            name = None
            with suppress(OSError, ValueError, LookupError, TypeError):  # the folder's name will do
                text = (folder / marker).read_text(encoding="utf-8-sig")
                found = json.loads(text) if marker.endswith(".json") else tomllib.loads(text)
                for key in keys:
                    found = found[key]
                name = found
            return {"name": name if isinstance(name, str) else folder.name, "type": kind}
    return {"name": folder.name, "type": "other"}
