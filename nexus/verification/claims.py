"""The changes that an answer says it made, held against those that were made."""

import re

from nexus.verification.checks import Check, tally
from nexus.verification.citations import Project, citations_in
from nexus.verification.prose import Parts, Sentence

DID = "added|changed|created|deleted|edited|fixed|modified|patched|refactored|removed|rewrote|rewritten|updated|wrote"
I_DID = re.compile(rf"(?i)\bI(?:['’]ve| have)?(?: also| then| just| now)? (?:{DID})\b")
BARE = re.compile(rf"(?i)\W*(?:{DID})\b")
LIST = re.compile(r"(?i)\b(?:files? (?:I )?(?:changed|modified)|(?:changed|modified) files?)\W*$")
# Between the verb and the path, these make the file something other than what was changed.
ASIDE = re.compile(
    r"(?i)[,;(]|\b(?:no|nothing|not|like|from|by|for|with|as|so|that|which|where|because|but|and|of|on|about|against"
    r"|\w+ing|use[sd]?|calls?|match\w*|references?|links?|imports?|next|beside|under|after|before)\b"
)
# "a.py, b.py and c.py", but not "a.py, and b.py still works".
PATHS = re.compile(r"[\w./-]+(?:`?(?:,|,? and) `?[\w./-]+(?=`?(?:[,.:]? ?$|,| and | to | so )))*")
UNDONE = re.compile(r"(?i)\b(?:revert\w*|restor\w+|temporar\w+|scratch|then (?:deleted|removed)|ago|commit|earlier)\b")


def check_claims(parts: Parts, project: Project, could_edit: bool) -> list[Check]:
    """Where nothing could be edited, "I rewrote it" beside a block of code speaks of that block."""
    if not could_edit and parts.blocks:
        return []
    checked, problems = 0, []
    cited = (path for sentence in parts.sentences for path in _claimed(sentence, could_edit))
    for path in filter(None, map(project.relative, cited)):
        if project.was_changed(path):
            checked += 1
        elif files := project.matches(path):
            if not set(files).isdisjoint(project.files or []):  # a change to an ignored file cannot be seen
                problems.append(f"The answer says that it changed {path}, which is as it was.")
        elif could_edit and "/" in path:
            problems.append(f"The answer says that it changed {path}, which does not exist.")
    return tally("claimed changes", checked, "claim", problems)


def _claimed(sentence: Sentence, could_edit: bool) -> list[str]:
    text = sentence.text
    if UNDONE.search(f"{sentence.lead} {text}"):
        return []
    verb = I_DID.search(text) or (BARE.match(text) if could_edit else None)
    start = verb.end() if verb else 0
    if not (citations := list(citations_in(text[start:]))):
        return []
    citation = citations[0]
    between = re.sub(r"`[^`]*`", "X", text[start : start + citation.start]).strip(" `*[:")
    if not verb:
        return [citation.path] if could_edit and not between and LIST.search(sentence.lead) else []
    is_object = re.fullmatch(r"(?:(?:the|a|new|file) ?)*|.{1,60} (?:in|to)", between) and not ASIDE.search(between)
    # "Fixed the failure in test_a.py" says where it showed, not where it was mended.
    symptom = re.search(r"(?i)fixed", verb[0]) and re.search(r"(?i)test|fail|error|warning|\bby\b", text[start:])
    listed = PATHS.match(text, start + citation.start)
    return [found.path for found in citations_in(listed[0])] if listed and is_object and not symptom else []
