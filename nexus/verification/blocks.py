"""The fenced blocks of an answer must parse, unless they are fragments, quotations or examples of a mistake."""

import re
import textwrap
from collections.abc import Callable, Iterator

from nexus.core.text import one_line
from nexus.verification import javascript, syntax
from nexus.verification.checks import Check, tally
from nexus.verification.prose import Block

MARKED = re.compile(
    r"(?i)\b(?:fragment|snippet|excerpt|partial|pseudo\w*|sketch|abridged|truncated|simplified|template|signatures?"
    r"|shape|schema|broken|invalid|malformed|wrong|incorrect|bad|buggy|offending|original|current\w*|fails|raises"
    r"|syntax(?:error)?|usage|can(?:not|['’]t)|don['’]t|python 2|lines? \d+)\b|\bbefore\W*$|❌"
)
OMISSION = re.compile(
    r"(?m)…|(?<![\w'\"])\.\.\.(?![\w(\['\"])|\{\{|\{%|\$\{|(?<![\w'\"])<[A-Za-z][\w -]*>"
    r"|^[ \t]*(?:>>>|=>|\$ |In \[|[%!]\w|@@|<<<<<<<|Traceback|\d+[:|→\t]|\d+  +\S)"
    r"|\A\s*(?:[.})]|case |default:)|\[, |\A[\w.]+\(.*\) -> "  # the middle of something, or a signature
    r"|^\+|(?:#|//).*(?:rest of|omitted|existing)"
)
JSON_STRING = r'"(?:[^"\\\n]|\\.)*"'
LOOSE_JSON = r"(?m)\.\.\.|//|/\*|#|\||\?|^[A-Z]{3,7}[ /]|\b(?:string|number|boolean|integer|int|str|float|bool)\b"
# A part of a whole, or two versions of the same thing.
EXCUSED = r"Cannot (?:overwrite|declare)|already been declared|Illegal (?:break|continue)"


async def check_blocks(blocks: list[Block], is_quoted: Callable[[str], bool]) -> list[Check]:
    found: list[tuple[Block, str | None]] = []
    scripts, unchecked = [], []
    for block in blocks:
        language = syntax.LANGUAGES.get(block.language, block.language)
        if language in syntax.PARSERS and block.code.strip():
            problems = [syntax.problem(language, reading) for reading in _readings(language, block.code)]
            found.append((block, problems[0] if all(problems) else None))
        elif language == "javascript" and not re.search(javascript.DIALECT, block.code):
            scripts.append(block)
    if scripts:
        if results := await javascript.problems([block.code for block in scripts]):
            found += zip(scripts, results, strict=True)
        else:
            unchecked = [Check("JavaScript blocks", "not run", "node is not installed, or gave no result")]
    broken = [
        f'The {block.language} block that starts "{one_line(block.code, 40)}" does not parse: {problem}'
        for block, problem in found
        if problem and not re.search(EXCUSED, problem) and not _is_fragment(block) and not is_quoted(block.code)
    ]
    return tally("code blocks", sum(problem is None for _, problem in found), "block", broken) + unchecked


def _readings(language: str, code: str) -> Iterator[str]:
    """The block as it stands, then as a part of the wholes that it may have been cut from."""
    yield code
    if language == "json":
        members = re.sub(r"(?m)(?<=[}\]])\s*\n(?=[{\[])", ",", code.strip().removesuffix(","))
        yield from (f"{{{members}}}", f"[{members}]")
    elif language == "toml":
        yield f"list = [\n{code}\n]"
    elif language == "python":
        # A comment often stands in for a body.
        filled = re.sub(r"(?m)(:[ \t]*\n[ \t]+)#.*", r"\1pass", code).rstrip()
        yield from (filled, f"f(\n{code}\n)", f"{{\n{code}\n}}", f"{code}\ndef f(): pass")
        last = filled.rpartition("\n")[2]
        yield f"{filled}\n{last[: len(last) - len(last.lstrip())]}    pass"
        yield re.sub(r"(?m)^([ \t]*(?:async )?def .*[^:\s])$", r"\1: pass", filled)
        for opening in ("if x:\n    pass\n", "try:\n    pass\n", "if x:\n"):
            yield opening + filled
        yield f"match x:\n{textwrap.indent(filled, '    ')}"
        yield f"{filled}\nfinally: pass"


def _is_fragment(block: Block) -> bool:
    comments = " ".join(re.findall(r"(?:#|//).*", block.code))
    says_so = MARKED.search(f"{block.info} {block.lead}") or MARKED.search(comments)
    blamed = re.match(r"(?i)(this|that|it)\b.{0,60}(fail|error|invalid|not valid|missing|wrong)", block.after)
    # In YAML a dash opens a list, but elsewhere it is a diff.
    diff = block.language not in ("yaml", "yml") and block.code.startswith("-")
    loose = block.language == "json" and re.search(LOOSE_JSON, re.sub(JSON_STRING, '""', block.code))
    return bool(not block.closed or says_so or blamed or diff or loose or OMISSION.search(block.code))
