"""Keyword search with FTS5. Each word is quoted, so nothing in a query is ever taken for an operator."""

import re
import sqlite3
from collections import Counter
from contextlib import closing

from nexus.core.text import clip

MAX_WORDS = 40
SHORT_QUERY = 6
FILLER = """a about after all also am an and any are as at be because been before but by can could d did do does don
    for from get had has have he her here him his how i if in into is it its just let like ll m make me more most much
    my need no not now of on one or other our out over please re s she should so some such t than that the their them
    then there these they this those to too up us use used uses using ve very want was we were what when where which
    while who why will with would you your"""


def phrases(text: str) -> list[str]:
    """The words that carry meaning, quoted. A long text gives those of its start and its end."""
    filler = set(FILLER.split())
    words = [word for word in dict.fromkeys(re.findall(r"[^\W_]+", clip(text, 4000).lower())) if word not in filler]
    if len(words) > MAX_WORDS:
        words = words[: MAX_WORDS // 2] + words[-MAX_WORDS // 2 :]
    return [f'"{word}"' for word in words]


def matching(texts: list[str], query: str, one_will_do: bool = False) -> list[int]:
    """The places of the texts that bear on the query, best first. A long query shares one word with most anything."""
    if not (texts and (wanted := phrases(query))):
        return []
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE texts USING fts5 (text, content = '', tokenize = 'porter unicode61')")
        db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
        select = "SELECT rowid FROM texts WHERE texts MATCH ?"
        shared = Counter(place for phrase in wanted for (place,) in db.execute(select, (phrase,)))
        ranked = db.execute(f"{select} ORDER BY rank", (" OR ".join(wanted),))
        least = 1 if one_will_do or len(wanted) <= SHORT_QUERY else 2
        return [place for (place,) in ranked if shared[place] >= least]
