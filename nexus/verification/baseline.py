"""A copy of the project as it was before an edit, in which a failed check is run again. The real files stay put."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from nexus.workspace.checkpoints import LINK, Checkpoints

ENVIRONMENTS = (".venv", "venv", "env", "vendor")
MAX_IGNORED_BYTES = 20_000_000
BATCH = 1000


def lay_out(checkpoints: Checkpoints, commit: str, copy: Path) -> None:
    files = list(checkpoints.files(commit).items())
    for start in range(0, len(files), BATCH):
        batch = files[start : start + BATCH]
        contents = checkpoints.contents(version for _, version in batch)
        for path, version in batch:
            (place := copy / path).parent.mkdir(parents=True, exist_ok=True)
            if version.mode == LINK:
                os.symlink(contents[version.blob], place)
            else:
                place.write_bytes(contents[version.blob])
                place.chmod(version.mode)
    manifest = checkpoints.manifest(commit)
    for folder in manifest.folders:
        (copy / folder).mkdir(parents=True, exist_ok=True)
    for path in manifest.ignored:
        with suppress(OSError):
            _lend(checkpoints.root / path, copy / path)


def _lend(real: Path, place: Path) -> None:
    """Installed packages and local settings are needed. Folders of build output would bring the edit along."""
    if real.name == "node_modules":
        _link_packages(real, place)
    elif real.name in ENVIRONMENTS:
        place.symlink_to(real)
    elif real.is_file() and real.stat().st_size <= MAX_IGNORED_BYTES:
        shutil.copy(real, place)
        os.utime(place, (1, 1))  # so that make rebuilds it


def _link_packages(real: Path, place: Path) -> None:
    """One by one, so that a workspace's relative links to its own packages lead into the copy."""
    place.mkdir()
    for entry in real.iterdir():
        if entry.is_symlink():
            (place / entry.name).symlink_to(entry.readlink())
        elif entry.name.startswith("@"):
            _link_packages(entry, place / entry.name)
        elif entry.name not in (".cache", ".vite", ".vite-temp", ".tmp"):
            (place / entry.name).symlink_to(entry)


def environment(root: Path, copy: Path, changed: list[str]) -> dict[str, str]:
    """Keeps the old code out of the environment and the build folder that it shares with the project."""
    apart = {"UV_NO_SYNC": "1", "PIP_DRY_RUN": "1", "CARGO_TARGET_DIR": str(copy / "target")}
    return apart | {"PYTHONPATH": _import_path(root, copy, changed)}


def _import_path(root: Path, copy: Path, changed: list[str]) -> str:
    """An editable install points at the real project, where the edit would make every failure look old."""
    places = []
    for path in changed:
        if path.endswith(".py"):
            folder = (copy / path).parent
            while folder != copy and (folder / "__init__.py").exists():
                folder = folder.parent
            places += [place for place in (folder, *folder.parents) if place.name == "src" and copy in place.parents]
            places.append(folder)
    inherited = os.environ.get("PYTHONPATH", "").replace(str(root), str(copy))
    return os.pathsep.join(filter(None, [*dict.fromkeys(map(str, places)), inherited]))
