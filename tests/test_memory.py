"""The memory, on the real Chroma and the real model."""

import json
import os
import shutil
import sys
from contextlib import closing

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.config.settings import Memory
from nexus.memory import record
from nexus.memory.index import Index
from nexus.memory.recall import search_in
from nexus.store.database import connect
from tests.rig.memory import EMBEDDER, WITH_MODEL, Hub, chroma_server, data_of, fill, notes, serving
from tests.rig.world import eventually

FACTS = [
    "We ship to production on Tuesdays only.",
    "Always use tabs",
    "Never use tabs",
    "The customer database is PostgreSQL 16.",
    "My dog is afraid of thunderstorms.",
    "Error ZX81Q means that the licence file has expired.",
]
PARAPHRASE = "puppy scared during lightning"

WRITER = """
import sys
from nexus.config.settings import Memory
from nexus.memory.index import Index
from nexus.memory.record import remember
from nexus.store.database import open_store

db = open_store()
index = Index(db, Memory(modelFolder=sys.argv[1]), may_download=False)
for number, text in enumerate(sys.argv[3:], 1):
    remember(db, sys.argv[2], text, "user")
    print(text, flush=True)
    if number % 125 == 0:
        index.similar(sys.argv[2], text, 1, [])
"""
# Asks Chroma itself, so that keyword search cannot cover for a corrupt index.
CHECKER = """
import chromadb, numpy, sqlite3, sys
rows = sqlite3.connect(sys.argv[1] + "/nexus.db").execute("SELECT * FROM memory_vectors").fetchall()
[collection] = chromadb.PersistentClient(sys.argv[1] + "/memory/index").list_collections()
found = collection.query([numpy.frombuffer(row[1], "f4") for row in rows], n_results=50, include=[])["ids"]
print(len(collection.get(include=["embeddings"])["ids"]), sum(str(row[0]) in ids for row, ids in zip(rows, found)))
"""


@pytest.fixture
def here(world, embedder):
    world.configure(memory=WITH_MODEL)
    data_of(world)
    return world


@pytest.fixture
def index(here):
    with closing(Index(connect(data_of(here) / "nexus.db"), Memory(**WITH_MODEL), may_download=False)) as made:
        yield made


def found(world, words, *argv):
    result = world.nexus("memory", "search", words, "--json", *argv)
    assert result.code == 0, result.err
    return [entry["text"] for entry in result.json], result.err


def texts(index, project, words):
    result = search_in(index, str(project), words, 10)
    assert result.notice is None
    return [entry.text for entry in result.entries]


def in_chroma(world):
    return [int(n) for n in world.run(sys.executable, "-c", CHECKER, str(data_of(world)), timeout=120).out.split()]


def test_search_goes_by_meaning_and_by_word_and_has_a_floor(here, index):
    fill(here, FACTS)
    assert texts(index, here.project, PARAPHRASE) == [FACTS[4]]
    assert texts(index, here.project, "zx81q") == [FACTS[5]]
    assert texts(index, here.project, "Never use tabs") == [FACTS[2], FACTS[1]]
    assert texts(index, here.project, "Always use tabs") == [FACTS[1], FACTS[2]]
    assert texts(index, here.project, "a recipe for lemon cake") == []
    assert texts(index, here.project, "Which customer painted frescoes in Renaissance chapels?") == []


def test_projects_do_not_mix_though_their_folders_share_a_name(here, index):
    other = here.root / "elsewhere" / here.project.name
    fill(here, [FACTS[4]], other)
    record.remember(index.db, None, FACTS[3], "user")
    assert texts(index, here.project, "dog thunderstorms") == []
    assert texts(index, other, "dog thunderstorms") == [FACTS[4]]
    assert texts(index, here.project, "database") == texts(index, other, "database") == [FACTS[3]]


def test_add_list_and_forget(here):
    first = here.nexus("memory", "add", FACTS[4]).out.strip()
    assert here.nexus("memory", "add", "-", stdin=FACTS[4] + "\n").out.strip() == first
    assert here.nexus("memory", "add", "--global", "- [red]tabs\x1b[2J", "--json").json["scope"] == "global"
    assert "- [red]tabs\\x1b[2J" in here.nexus("memory", "list").out
    listed = here.nexus("memory", "list", "--json").json
    assert [(e["source"], e["scope"]) for e in listed] == [("user", "global"), ("user", "project")]
    assert found(here, PARAPHRASE) == ([FACTS[4]], "")
    assert here.nexus("memory", "forget", first[:6]).code == 0
    assert in_chroma(here) == [1, 1]
    assert found(here, FACTS[4]) == ([], "")
    for wrong in (["forget", first], ["forget", ""], ["add", " "], ["add", "x" * 20_001]):
        result = here.nexus("memory", *wrong, "--json")
        assert (result.code, result.json["status"]) == (2, "failed")


def test_a_secret_is_masked_before_it_is_stored(world):
    result = world.nexus("memory", "add", "The key is sk-" + "a1" * 20, "--json")
    assert result.json["text"] == "The key is [redacted]" and "masked" in result.err


def test_a_value_from_the_projects_env_file_is_masked_too(world):
    world.write(".env", "DB_PASSWORD=Zq8vLm2pXw91\n")
    assert world.nexus("memory", "add", "Log in with Zq8vLm2pXw91", "--json").json["text"] == "Log in with [redacted]"


def test_saying_something_again_makes_it_the_newest():
    db = connect(":memory:")
    for text in ("Always use tabs", "Never use tabs", "Always use tabs"):
        record.remember(db, "/p", text, "user")
    assert [entry.text for entry in record.entries(db, "/p")] == ["Always use tabs", "Never use tabs"]


@given(st.text() | st.sampled_from(['a" OR "b', "NEAR(a b)", "text:a", "a*", "-a", "^a", "AND", "'", "\ud800", "\0"]))
def test_any_text_is_found_by_itself_and_is_never_syntax(text):
    db = connect(":memory:")
    record.remember(db, "/p", "a b", "user")
    if text.strip():
        id = record.remember(db, "/p", text, "user")
        assert search_in(Index(db, Memory(), False), "/p", text, 5).entries[0].id == id
    assert search_in(Index(db, Memory(), False), "/other", text, 5).entries == []


def test_eight_writers_lose_nothing_though_one_is_killed(here, index):
    writers = [
        here.start(sys.executable, "-c", WRITER, str(EMBEDDER), str(here.project), *notes(500, 500 * n))
        for n in range(8)
    ]
    acknowledged = [writers[0].stdout.readline().strip() for _ in range(250)]
    eventually(lambda: not (data_of(here) / "memory/seal").exists(), 60)  # Chroma is open
    writers[0].kill()
    for writer in writers:
        acknowledged += writer.stdout.read().splitlines()
        assert writer.wait() == 0 or writer is writers[0], writer.stderr.read()
    assert len(acknowledged) >= 3750
    stored = {entry.text for entry in record.entries(index.db, str(here.project))}
    assert stored >= set(acknowledged)
    for text in acknowledged[::400]:
        assert texts(index, here.project, text)[0] == text
    assert in_chroma(here) == [len(stored), len(stored)]


def test_a_deleted_or_damaged_index_is_rebuilt(here, index):
    fill(here, [*FACTS, *notes(1100)])  # Chroma writes its graph out after 1,000
    folder = data_of(here) / "memory/index"

    def overwrite(pattern, data, unseen=False):
        [file] = folder.glob(pattern)
        with file.open("r+b") as handle:
            handle.write(data)
        if unseen:
            (folder.parent / "seal").unlink()

    assert texts(index, here.project, PARAPHRASE) == [FACTS[4]]
    for damage in (
        lambda: shutil.rmtree(folder),
        lambda: overwrite("chroma.sqlite3", b"junk" * 1000),
        lambda: overwrite("*/data_level0.bin", bytes(500_000)),  # Chroma would silently find less
        lambda: overwrite("*/data_level0.bin", b"\x7f" * 1_500_000, unseen=True),  # Chroma crashes
    ):
        damage()
        assert texts(index, here.project, PARAPHRASE) == [FACTS[4]]


def test_the_projects_env_file_and_modules_are_not_loaded_and_nothing_reports_home(here):
    here.write(".env", b"CHROMA_API_IMPL=bogus.Impl\nNAME=Ren\xe9\n")
    here.write("chromadb.py", "raise SystemExit(9)")
    here.env["CHROMA_SERVER_HTTP_PORT"] = "abc"
    fill(here, FACTS)
    assert found(here, PARAPHRASE) == ([FACTS[4]], "")
    assert not here.path("~/.cache").exists()  # where onnxruntime's telemetry keeps its device id
    assert (data_of(here) / "memory").stat().st_mode & 0o077 == 0
    eventually(lambda: not here.processes())


def test_a_chroma_server_serves_and_keeps_its_other_collections(here):
    ids = fill(here, FACTS)
    with chroma_server(here) as url, httpx.Client(trust_env=False) as http:
        collections = f"{url}/api/v2/tenants/default_tenant/databases/default_database/collections"
        http.post(collections, json={"name": "theirs"}).raise_for_status()
        here.configure(memory=WITH_MODEL | {"chromaUrl": url})
        assert found(here, PARAPHRASE, "--local") == ([FACTS[4]], "")
        assert here.nexus("memory", "reindex", "--json").json == {"indexed": 6}
        assert here.nexus("memory", "forget", ids[0]).code == 0
        ours, theirs = sorted(http.get(collections).json(), key=lambda collection: collection["name"])
        held = http.post(f"{collections}/{ours['id']}/get", json={}).json()
        assert (len(held["ids"]), theirs["name"]) == (5, "theirs")
        assert "tabs" not in json.dumps(held) and str(here.project) not in json.dumps(held)
    assert not (data_of(here) / "memory/index").exists()
    entries, notice = found(here, "dog")
    assert entries == [FACTS[4]] and "memory.chromaUrl" in notice
    result = here.nexus("memory", "forget", ids[4])
    assert result.code == 1 and "is forgotten, but" in result.err


def test_local_uses_no_remote_chroma(here):
    fill(here, FACTS)
    here.configure(memory=WITH_MODEL | {"chromaUrl": "http://chroma.invalid:8000"})
    entries, notice = found(here, "dog", "--local")
    assert entries == [FACTS[4]] and "--local keeps everything on this machine" in notice
    assert not (data_of(here) / "memory").exists()


def test_the_model_is_fetched_once_with_progress_and_never_under_local(world, embedder):
    fill(world, FACTS)
    del world.env["HF_HUB_OFFLINE"]
    with serving(Hub) as hub:
        world.env["HF_ENDPOINT"] = hub.url
        entries, notice = found(world, "dog", "--local")
        assert (entries, hub.seen, len(notice.splitlines())) == ([FACTS[4]], [], 1)
        entries, progress = found(world, PARAPHRASE)
        assert entries == [FACTS[4]] and "█████░░░░░ 50%" in progress
        hub.seen.clear()
        assert found(world, PARAPHRASE) == ([FACTS[4]], "") and not hub.seen


def test_without_the_model_keywords_serve_and_reindex_fails(world):
    fill(world, FACTS)
    for cause in ("could not be downloaded", "the last download"):
        entries, notice = found(world, "shipping days")
        assert entries == [FACTS[0]] and cause in notice and len(notice.splitlines()) == 1
    result = world.nexus("memory", "reindex")
    assert result.code == 1 and "could not be downloaded" in result.err


def test_a_broken_model_folder_is_named(here):
    fill(here, FACTS)
    here.configure(memory={"modelFolder": "~/model"})
    assert "Correct memory.modelFolder" in found(here, "dog")[1]
    here.write("~/model/model.onnx", "half a download")
    os.symlink(EMBEDDER / "tokenizer.json", here.path("~/model/tokenizer.json"))
    entries, notice = found(here, "dog")
    assert entries == [FACTS[4]] and "does not load" in notice


@pytest.mark.parametrize(
    "section, key, value",
    [
        ("memory", "chromaUrl", "http://127.0.0.1"),
        ("memory", "modelFolder", "model"),
        ("pai", "hooks", False),
        ("pai", "voiceUrl", "http://127.0.0.1"),
        ("context", "includePaiMemory", True),
    ],
)
def test_a_project_needs_trust_for(world, section, key, value):
    world.configure(context={"includePaiMemory": False})
    world.write(".nexus.json", {section: {key: value}})
    result = world.nexus("memory", "search", "dog")
    assert result.code == 2 and f"{section}.{key}" in result.err
