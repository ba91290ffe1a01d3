"""The files, lines and symbols that an answer cites. In doubt it is given the benefit, since an alarm costs a call."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

from nexus.core.errors import NexusError
from nexus.core.paths import inside
from nexus.core.text import count
from nexus.verification.checks import Check, tally
from nexus.verification.files import lines_of, text_of
from nexus.verification.prose import Sentence
from nexus.workspace.secrets import is_secret_file
from nexus.workspace.tree import TooLarge, scan

EXTENSIONS = (
    "py|pyi|js|jsx|mjs|cjs|ts|tsx|vue|svelte|rs|go|java|kt|swift|c|h|cc|cpp|hpp|cs|rb|php|sh|sql|html|css|scss"
    "|md|rst|txt|json|ya?ml|toml|ini|cfg|xml|j2|tf|proto"
)
PATH = re.compile(
    rf"(?<![\w./\\@~$*<>{{}}\]…-])(?P<path>/?(?:[\w.-]+/)*[\w.-]*\w\.(?:{EXTENSIONS}))(?![\w/*-]|\.\w|\()"
    r"(?:::(?P<symbol>[\w:]*\w)|(?::L?|#L|`?,? \(?(?:at |on )?lines? )(?P<line>\d{1,9})(?!\d|\.\d))?"
)
LINE_FIRST = re.compile(r"\b[Ll]ines? (\d{1,9})(?:[-\u2013]\d+)? (?:of|in) `?$")
SYMBOL = r"`(?:[A-Za-z_]\w*(?:\.|::))*([A-Za-z_]\w*)(\([^`]*\))?`"
NOUN = r"(?:function|method|class|constant|helper|struct|type)"
SYMBOL_FIRST = re.compile(rf"{SYMBOL}(?: {NOUN})?,? (?:(?:is )?(?:defined |declared |lives )?(?:in|at) |\()[`\[]*$")
SYMBOL_AFTER = re.compile(rf"`? (?:defines|declares|exports) (?:the |a )?(?:{NOUN} )?{SYMBOL}")
# The file or symbol is proposed, given as an example, or said to be absent.
UNREAL = re.compile(
    r"(?i)\b(?:creat\w+|new|propos\w+|suggest\w*|e\.g|examples?|such as|say|suppose|imagine|would|will|missing"
    r"|absent|not (?:exist|find|found)|no such|no longer|there is no|delet\w+|remov\w+|renam\w+|mov(?:e|ed)"
    r"|format|upstream|library|dependency|traceback|generate[ds]?|typically|usually|formerly|previously)\b"
    r"|n['’]t (?:exist|find)"
)
TENTATIVE = re.compile(
    r"(?i)\b(?:add\w*|put|place|save|write|extract\w*|split|introduce|implement|define|make|use|replac\w+|consider|plan"
    r"|should|could|can|might|may|must|needs?|if|no|not|never|without|lacks?|instead|was|were|layout|structure|steps?)\b"
    r"|n['’]t\b"
)
LOCATES = re.compile(r"(?i)\b(?:see|defined|implemented|lives?|found|is in|are in|contains|defines|handles|handled)\b")
# Said of the symbol itself, unlike the advice "Call `f()` in a.py".
STATED = re.compile(rf"(?i)^[^\w`]*(?:the |see )?(?:{NOUN} )?`|::|\b(?:defin|declar|export|lives?\b)")
SOURCE_FOLDERS = ("src", "lib", "app", "test", "tests", "pkg", "internal", "cmd")
MAX_FILES = 200_000


@dataclass(frozen=True)
class Citation:
    path: str
    line: int | None
    symbol: str | None
    start: int  # in its sentence


def citations_in(text: str) -> Iterator[Citation]:
    for found in PATH.finditer(text):
        before = text[max(0, found.start() - 200) : found.start()]
        line = found["line"] or ((first := LINE_FIRST.search(before)) and first[1])
        symbol = found["symbol"] and found["symbol"].rpartition(":")[2]
        tied = SYMBOL_FIRST.search(before) or SYMBOL_AFTER.match(text, found.end())
        # A plain word in backticks may be a value or a command; a call or a compound name is a symbol.
        if not symbol and tied and (tied[2] or re.search(r"_|[a-z][A-Z]|`.*(defin|declar|export)", tied[0])):
            symbol = tied[1]
        yield Citation(found["path"].removeprefix("./"), int(line) if line else None, symbol, found.start())


@dataclass
class Project:
    """The files that an answer may speak of. They are listed only if a path cannot be found directly."""

    root: Path
    changed: list[str]

    @cached_property
    def files(self) -> list[str] | None:
        try:
            return list(scan(self.root, MAX_FILES).files)
        except (TooLarge, NexusError):
            return None

    def relative(self, path: str) -> str | None:
        """None for a path that leads out of the project, or that has a part left out."""
        place = inside(self.root, path) if "..." not in path and len(path) < 250 else None
        return str(place.relative_to(self.root)) if place else None

    def matches(self, path: str) -> list[str]:
        """Answers often give only the end of a path."""
        if "/" in path and os.path.isfile(self.root / path):
            return [path]
        return [file for file in self.files or [] if file == path or file.endswith(f"/{path}")] or (
            [path] if os.path.isfile(self.root / path) else []
        )

    def was_changed(self, path: str) -> bool:
        return any(file == path or file.endswith(f"/{path}") for file in self.changed)

    def text(self, path: str) -> str:
        return text_of(self.root / path) if inside(self.root, path) and not is_secret_file(path) else ""

    def could_hold(self, path: str) -> bool:
        """The project has files of this kind, and the path is not that of a library."""
        top, ending = PurePath(path).parts[0], PurePath(path).suffix
        installed = (f"*env/lib/*/site-packages/{top}", f"node_modules/{top}")
        if not os.path.isdir(self.root / top) and (
            top in ("node_modules", "site-packages")
            or (ending == ".py" and top.removesuffix(".py") in sys.stdlib_module_names)
            or any(any(self.root.glob(pattern)) for pattern in installed)
        ):
            return False
        return any(file.endswith(ending) for file in self.files or [])


def check_citations(sentences: list[Sentence], project: Project, task: str) -> list[Check]:
    cited = [(sentence, citation) for sentence in sentences for citation in citations_in(sentence.text)]
    proposed = {citation.path for sentence, citation in cited if _is_unreal(sentence, citation)}
    checked = 0
    problems: list[str] = []
    for sentence, citation in cited:
        if not (path := project.relative(citation.path)):
            continue
        if files := project.matches(path):
            # Naming a file that every project has, such as README.md, shows nothing.
            checked += bool("/" in path or citation.line or citation.symbol)
            if not project.was_changed(path) and not UNREAL.search(_words(sentence)):
                problems += _misplaced(citation, sentence, [project.text(file) for file in files], task)
        elif citation.path in proposed or PurePath(path).name in task or project.was_changed(path):
            continue
        elif _is_asserted(sentence, citation, project.root / PurePath(path).parts[0]) and project.could_hold(path):
            problems.append(f"{path} does not exist.")
    return tally("citations", checked, "citation", problems)


def _words(sentence: Sentence) -> str:
    return re.sub(r"`[^`]*`", " ", PATH.sub(" ", f"{sentence.lead} {sentence.text}"))


def _is_unreal(sentence: Sentence, citation: Citation) -> bool:
    words = _words(sentence)
    return bool(UNREAL.search(words) or (not citation.line and (sentence.opens_block or TENTATIVE.search(words))))


def _is_asserted(sentence: Sentence, citation: Citation, top: Path) -> bool:
    if "/" in citation.path and not (os.path.isdir(top) or top.name in SOURCE_FOLDERS):
        return False  # a library's
    if citation.line:
        return not re.fullmatch(r"[A-Z]\w+\.js", citation.path)  # Node.js:20
    return "/" in citation.path and bool(citation.symbol or LOCATES.search(_words(sentence)))


def _misplaced(citation: Citation, sentence: Sentence, texts: list[str], task: str) -> Iterator[str]:
    if not all(texts) or f"+++ b/{citation.path}" in task:  # it cannot be read, or a diff of it is under review
        return
    length = max(len(lines_of(text)) for text in texts)
    if citation.line and citation.line > length + 1:
        yield f"{citation.path} has {count(length, 'line')}, so there is no line {citation.line}."
    symbol = citation.symbol if STATED.search(sentence.text) else None
    if symbol and not any(symbol in text for text in [task, *texts]) and not TENTATIVE.search(_words(sentence)):
        yield f"{symbol} is not in {citation.path}."
