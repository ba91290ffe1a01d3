"""Layer 2: what can be checked in an answer, and in the files that it changed, without running the project."""

import re
from pathlib import Path, PurePath

from nexus.verification import prose, syntax
from nexus.verification.blocks import check_blocks
from nexus.verification.checks import Check, tally
from nexus.verification.citations import Project, check_citations, citations_in
from nexus.verification.claims import check_claims
from nexus.verification.files import text_of

# A text that the user asked for may speak, in their voice, of changes that they made.
NARRATES = re.compile(
    r"(?i)\b(?:draft|summar\w+|descri\w+|notes?|message|changelog|stand-?up|e-?mail|report|what changed)\b"
)


async def check_answer(
    answer: str, task: str, root: Path, changed: list[str] | None, could_edit: bool = False
) -> list[Check]:
    """`changed` is None for a text that no run is known to have written, whose claims cannot be checked."""
    parts, project = prose.split(answer), Project(root, changed or [])

    def is_quoted(code: str) -> bool:
        paths = {project.relative(citation.path) for citation in citations_in(answer)}
        source = "\n".join([task, *(project.text(file) for path in paths if path for file in project.matches(path))])
        return all(line.strip() in source for line in code.splitlines())

    return [
        *check_citations(parts.sentences, project, task),
        *await check_blocks(parts.blocks, is_quoted),
        *(
            []
            if changed is None or (not changed and NARRATES.search(task[:500]))
            else check_claims(parts, project, could_edit)
        ),
    ]


def check_syntax(root: Path, earlier: dict[str, str | None]) -> list[Check]:
    """`earlier` has each file's text before the edit, or None. Only what parsed then must parse now."""
    checked, problems = 0, []
    for path, old in earlier.items():
        language, text = language_of(path), text_of(root / path)
        if not text or (old is not None and syntax.problem(language, old)):
            continue
        if not (problem := syntax.problem(language, text)):
            checked += 1
        elif not _may_be_loose(path, language, text):
            problems.append(f"{path}: {problem}")
    return tally("syntax", checked, "file", problems)


def language_of(path: str) -> str:
    ending = PurePath(path).suffix[1:].lower()
    return syntax.LANGUAGES.get(ending, ending)


def _may_be_loose(path: str, language: str, text: str) -> bool:
    """Fixtures are broken on purpose, templates are filled in first, and many tools take JSON with comments."""
    if any(word in path for word in ("fixture", "testdata", "template", "invalid", "tsconfig", ".vscode")):
        return True
    commented = language == "json" and any(mark in text for mark in (" // ", "\n//", "\t//", "/* "))
    return commented or (language != "python" and ("{{" in text or "{%" in text))
