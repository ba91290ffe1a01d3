"""Search over 20,000 memories, what recall adds to a full run, and how well paraphrases are found."""

import time
from contextlib import closing
from statistics import median

from nexus.config.settings import Memory
from nexus.memory.index import Index
from nexus.memory.recall import search_in
from nexus.store.database import connect
from tests.rig.memory import WITH_MODEL, data_of, fill, notes
from tests.rig.models import cast, outline, step
from tests.rig.world import World

QUESTION = "Which team changed the invoice queue in Osaka?"
# Written by a model. No question shares a word with its note, fillers aside.
PAIRS = {
    "We ship to production on Tuesdays only.": "which weekday are releases deployed",
    "The customer database is PostgreSQL 16.": "what SQL engine stores client records",
    "My dog is afraid of thunderstorms.": "puppy scared during lightning",
    "Indent with tabs, never spaces.": "whitespace style for source code",
    "The budget for the launch is 40,000 euros.": "how much money can we spend",
    "Passwords are hashed with Argon2.": "how do we protect login credentials",
    "Maria leads the design team.": "who is in charge of UX",
    "Keep answers short and skip the preamble.": "preferred length of replies",
    "All timestamps are stored in UTC.": "which time zone do dates have",
    "Our buyers are small dental practices.": "who is the target customer",
    "Every pull request needs two approvals.": "code review policy before merging",
    "I am allergic to peanuts.": "foods to avoid",
}
UNRELATED = [
    "a recipe for lemon cake", "Explain quicksort", "Who won the 1998 World Cup?", "Translate this poem into French",
    "Why is the sky blue?", "Fix the CSS of the footer", "Write a haiku about autumn", "How do volcanoes form?",
]  # fmt: skip


def index_of(world):
    return closing(Index(connect(data_of(world) / "nexus.db"), Memory(**WITH_MODEL), may_download=False))


def seconds(work):
    began = time.monotonic()
    assert work()
    return time.monotonic() - began


def measure():
    with World() as world, index_of(world) as index:
        fill(world, PAIRS)
        found = {
            words: search_in(index, str(world.project), words, 3).entries for words in [*PAIRS.values(), *UNRELATED]
        }
        hits = sum(note in [entry.text for entry in found[words]] for note, words in PAIRS.items())
        yield "Paraphrases whose note is among the first three", f"{hits} of {len(PAIRS)}", "-"
        yield (
            "Unrelated questions that find anything",
            f"{sum(bool(found[q]) for q in UNRELATED)} of {len(UNRELATED)}",
            "-",
        )
    with World(**cast(outline(step("answer")), delay=3)) as world:
        world.configure(memory=WITH_MODEL)
        fill(world, notes(20_000))

        def search():
            result = world.nexus("memory", "search", QUESTION, timeout=1800)
            return result.out and "keyword alone" not in result.err

        yield "Embedding and indexing 20,000 memories, once", f"{seconds(search):.0f} s", "-"
        yield "`memory search` over them, cold", f"{median(seconds(search) for _ in range(7)):.2f} s", "2 s"
        with index_of(world) as index:
            times = [seconds(lambda: not search_in(index, str(world.project), QUESTION, 10).notice) for _ in range(12)]
        yield "The same, warm", f"{median(times[1:]) * 1000:.0f} ms", "250 ms"

        def run(tokens):
            world.write(".nexus.json", {"context": {"maxTokens": tokens}})
            result = world.nexus("execute", QUESTION, "--json")
            assert result.code == 0 and ('"id": "context"' in result.out) == bool(tokens) and not result.json["notices"]
            return result.seconds

        added = median(run(4000) - run(0) for _ in range(5))
        yield "What recall adds to a full run whose calls take 3 s", f"{added:+.2f} s", "+0.5 s"
