"""Putting files back as a checkpoint holds them."""

import os
from contextlib import suppress
from pathlib import Path

from nexus.workspace.checkpoints import LINK, Change, Checkpoints, Version


def restore(checkpoints: Checkpoints, changes: list[Change], made: set[str], removed: dict[str, int]) -> dict[str, str]:
    """Revert each change, and the folders that were `made` and `removed`. Returns why any path was left alone."""
    root, left = checkpoints.root, {}
    contents = checkpoints.contents(change.before for change in changes)
    for change in changes:
        if change.before is None:
            try:
                (root / change.path).unlink(missing_ok=True)
            except OSError as error:
                left[change.path] = str(error.strerror)
    for folder in sorted(made, reverse=True):
        with suppress(OSError):  # it holds something else by now
            if _is_direct(root / folder):
                (root / folder).rmdir()
    for folder, mode in sorted(removed.items()):
        with suppress(OSError):
            if _is_direct(root / folder):
                (root / folder).mkdir(mode)
                (root / folder).chmod(mode)
    for change in changes:
        if change.before is None:
            continue
        place = root / change.path
        if not _is_direct(place) or (change.after is None and os.path.lexists(place)):
            left[change.path] = "something else stands in its place"
            continue
        try:
            _write(place, change.before, contents[change.before.blob])
        except OSError as error:
            left[change.path] = str(error.strerror)
    return left


def _is_direct(place: Path) -> bool:
    """No folder on the way is a link, which could lead a write out of the project."""
    return os.path.realpath(place.parent) == str(place.parent)


def _write(place: Path, version: Version, content: bytes) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    draft = place.with_name(f".nexus-{os.urandom(4).hex()}")
    try:
        if version.mode == LINK:
            os.symlink(content, draft)
        else:
            draft.touch(mode=0o600)
            draft.write_bytes(content)
            draft.chmod(version.mode)
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)
