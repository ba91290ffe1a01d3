"""A local survey of a project. It sees what git would, less the secret files, and reads only the manifests."""

import heapq
import json
import re
import stat
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from nexus.core.errors import UsageError
from nexus.core.paths import repository_of
from nexus.core.text import count, one_line
from nexus.workspace.git import git, names
from nexus.workspace.secrets import is_secret_file, redact
from nexus.workspace.tree import TooLarge, scan

MAX_FILES, MAX_MANIFEST_BYTES = 1_000_000, 1_000_000
LISTED, LISTED_DEPENDENCIES, COMMITS = 10, 60, 500
LANGUAGES = {
    ending: language
    for language, endings in {
        "Python": "py pyi", "JavaScript": "js jsx mjs cjs", "TypeScript": "ts tsx", "Rust": "rs", "Go": "go",
        "Java": "java", "Kotlin": "kt", "Swift": "swift", "C": "c h", "C++": "cc cpp hpp", "C#": "cs", "Ruby": "rb",
        "PHP": "php", "Shell": "sh bash", "SQL": "sql", "HTML": "html", "CSS": "css scss", "Vue": "vue",
        "Svelte": "svelte", "Markdown": "md", "Terraform": "tf", "Elixir": "ex exs", "Dart": "dart", "Lua": "lua",
    }.items()
    for ending in endings.split()
}  # fmt: skip
MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "Cargo.toml", "go.mod", "Gemfile", "pom.xml")
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")
TEST = re.compile(r"(?:^|/)(?:tests?/|__tests__/|spec/|test_)|[._](?:test|spec)\.\w+$")
CI = (".github/workflows/", ".gitlab-ci.yml", ".circleci/", ".ci/", ".buildkite/", "Jenkinsfile", "azure-pipelines.yml")


@dataclass(frozen=True)
class Survey:
    files: dict[str, int]  # with their sizes; paths start at the project's root
    instructions: list[str]  # the project's rules for agents, which hold for any part of it
    withheld: int  # secret files
    languages: list[tuple[str, int]]
    layout: list[tuple[str, int]]
    dependencies: dict[str, list[str]]  # by manifest
    tests: int
    ci: list[str]
    largest: list[tuple[str, int]]
    most_changed: list[tuple[str, int]]

    def markdown(self) -> str:
        def listed(pairs: list[tuple[str, int]], form: str = "`{}` ({:,})") -> str:
            return ", ".join(form.format(one_line(name), number) for name, number in pairs)

        withheld = f", and {count(self.withheld, 'secret file')} left out" if self.withheld else ""
        rows = {
            "Files": f"{len(self.files):,}{withheld}",
            "Languages": listed(self.languages, "{} ({:,})"),
            "Layout": listed(self.layout),
            **{f"Dependencies in `{one_line(path)}`": ", ".join(found) for path, found in self.dependencies.items()},
            "Tests": count(self.tests, "file") if self.tests else "",
            "CI": ", ".join(f"`{one_line(path)}`" for path in self.ci),
            "Largest": listed([(path, -(-size // 1000)) for path, size in self.largest], "`{}` ({:,} kB)"),
            f"Most changed in the last {COMMITS} commits": listed(self.most_changed),
        }  # fmt: skip
        return redact("\n".join(f"- {title}: {value or 'none'}" for title, value in rows.items()))


def survey(root: Path, folder: str = ".") -> Survey:
    """`folder` narrows it to a part of the project."""
    prefix = "" if folder == "." else f"{folder}/"
    try:
        tree = scan(root, MAX_FILES)
    except TooLarge:
        raise UsageError(f"{root} has over {MAX_FILES:,} files. List the bulk of them in .gitignore.") from None
    # Links are left out: one could lead to a secret file, or out of the project.
    sizes = {path: s.st_size for path, s in tree.files.items() if path.startswith(prefix) and stat.S_ISREG(s.st_mode)}
    files = {path: sizes[path] for path in sorted(sizes) if not is_secret_file(path)}
    languages = {path: language for path in files if (language := LANGUAGES.get(path.rpartition(".")[2]))}
    tops = (path[len(prefix) :].partition("/") for path in files)
    manifests = sorted((path for path in files if path.rpartition("/")[2] in MANIFESTS), key=lambda p: p.count("/"))
    changes = Counter(path for path in _changes(root) if path in files)
    return Survey(
        files,
        instructions=[name for name in INSTRUCTIONS if name in tree.files and stat.S_ISREG(tree.files[name].st_mode)],
        withheld=len(sizes) - len(files),
        languages=Counter(languages.values()).most_common(LISTED),
        layout=Counter(f"{prefix}{top}/" if slash else prefix or "./" for top, slash, _ in tops).most_common(LISTED),
        dependencies={
            path: _dependencies(root / path) for path in manifests[:LISTED] if files[path] <= MAX_MANIFEST_BYTES
        },
        tests=sum(bool(TEST.search(path)) for path in languages),
        ci=sorted(path for path in tree.files if path.startswith(CI) and not is_secret_file(path))[:LISTED],
        largest=[(path, files[path]) for path in heapq.nlargest(LISTED, languages or files, key=files.__getitem__)],
        most_changed=[(path, times) for path, times in changes.most_common(LISTED) if times > 1],
    )


def _changes(root: Path) -> list[str]:
    if not repository_of(root):
        return []
    options = ("--format=", "--name-only", "--relative", "--no-renames", "--no-show-signature", "-z")
    return names(git(root, "log", f"-{COMMITS}", *options, check=False))


def _dependencies(file: Path) -> list[str]:
    """Names alone, since a version may be an address with a password in it."""
    try:
        entries = _entries(file.name, file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return ["(the file cannot be parsed)"]
    found = (re.match(r"@?\w[\w./-]*(?![\w./-]|[+:])", str(entry).strip()) for entry in entries)
    return list(dict.fromkeys(name[0] for name in found if name))[:LISTED_DEPENDENCIES]


def _entries(name: str, text: str) -> list[str]:
    if name == "requirements.txt":
        return text.splitlines()
    if not name.endswith((".json", ".toml")):
        listing = r"(?m)^(?:require |\t)(\S+) v\d|^ *gem ['\"]([\w-]+)|<dependency>[\s\S]{0,200}?<artifactId>([\w.-]+)"
        return ["".join(groups) for groups in re.findall(listing, text)]
    data = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    tables = [data, data.get("project", {}), data.get("workspace", {}), data.get("tool", {}).get("poetry", {})]
    keys = ("dependencies", "devDependencies", "dev-dependencies")
    return [entry for table in tables for key in keys for entry in table.get(key, ())]
