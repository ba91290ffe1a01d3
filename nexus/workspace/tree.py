"""Listing a project's files as git would see them, nested repositories included."""

import os
import stat
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from nexus.core.errors import NexusError
from nexus.core.paths import is_repository, repository_of
from nexus.workspace.git import git, names, nul_joined

# What a folder without git would almost surely ignore.
USUALLY_IGNORED = ("node_modules", ".venv", "venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache")


class TooLarge(Exception):
    pass


@dataclass
class Tree:
    files: dict[str, os.stat_result] = field(default_factory=dict)  # regular files and links
    folders: dict[str, int] = field(default_factory=dict)  # with their modes
    ignored: set[str] = field(default_factory=set)  # an ignored folder stands for all that is in it


def scan(root: Path, max_files: int | None = None) -> Tree:
    tree = Tree()
    if repository_of(root) and not git(root, "check-ignore", ".", check=False):
        tree.ignored = _ignored_by_repository(root)
    else:
        tree.ignored = _ignored_without_repository(root)
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(f"{root}/{folder}"))
        except OSError:
            tree.ignored.add(folder.rstrip("/"))
            continue
        if folder and any(entry.name == ".git" for entry in entries) and is_repository(root / folder):
            tree.ignored |= {folder + name for name in _ignored_by_repository(root / folder)}
        for entry in entries:
            path = folder + entry.name
            if entry.name.lower() == ".git":
                tree.ignored.add(path)
            if path in tree.ignored:
                continue
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError:
                continue
            if stat.S_ISDIR(status.st_mode):
                tree.folders[path] = stat.S_IMODE(status.st_mode)
                pending.append(path + "/")
            elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                tree.files[path] = status
        if max_files and len(tree.files) > max_files:
            raise TooLarge
    return tree


def _ignored_by_repository(root: Path) -> set[str]:
    try:
        return _ignored(root)
    except NexusError:  # git refuses a repository that is broken or that another user owns
        return _ignored_without_repository(root)


def _ignored_without_repository(root: Path) -> set[str]:
    """git applies .gitignore files only through a repository, so lend it an empty one."""
    with tempfile.TemporaryDirectory(prefix="nexus-") as lent:
        git(root, "init", "--quiet", "--bare", "--template=", lent)
        Path(lent, "info").mkdir(exist_ok=True)
        Path(lent, "info", "exclude").write_text("".join(f"{name}/\n" for name in USUALLY_IGNORED))
        return _ignored(root, f"--git-dir={lent}", f"--work-tree={root}")


def _ignored(root: Path, *where: str) -> set[str]:
    listed = names(git(root, *where, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    # ls-files also lists a folder that merely holds nothing but ignored files; a new file in it is not ignored.
    folders = [f"./{name[:-1]}" for name in listed if name.endswith("/")]
    matched = (
        git(root, *where, "check-ignore", "-z", "--stdin", stdin=nul_joined(folders), check=False) if folders else b""
    )
    return {name for name in listed if not name.endswith("/")} | {name[2:] for name in names(matched)}
