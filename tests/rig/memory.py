"""What the tests of memory need: the real model, a real Chroma server, and a stand-in for the model hub."""

import hashlib
import socket
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

from nexus.memory.record import remember
from nexus.store.database import connect
from tests.rig.world import CACHE, eventually

EMBEDDER = CACHE / "embedder"
WITH_MODEL = {"modelFolder": str(EMBEDDER)}


def data_of(world):
    """Gives the world a data folder that is the same on every platform."""
    world.env["NEXUS_DATA_DIR"] = str(world.root / "data")
    (world.root / "data").mkdir(exist_ok=True)
    return world.root / "data"


def fill(world, texts, project=None):
    with closing(connect(data_of(world) / "nexus.db")) as db:
        return [remember(db, str(project or world.project), text, "user") for text in texts]


def notes(number, start=0):
    """Sentences that differ in meaning, as real notes do."""
    who = "billing search mobile platform support design data security growth payments".split()  # noqa: SIM905
    did = "replaced tuned removed documented audited mirrored throttled renamed cached encrypted".split()  # noqa: SIM905
    what = "queue invoice login dashboard schema backup webhook sitemap firewall thumbnail".split()  # noqa: SIM905
    where = "Lisbon Osaka Nairobi Denver Oslo Lima Perth Cairo Quebec Mumbai".split()  # noqa: SIM905
    return [
        f"The {who[n % 10]} team {did[n // 10 % 10]} the {what[n // 100 % 10]} in {where[n // 1000 % 10]}, case {n}."
        for n in range(start, start + number)
    ]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def chroma_server(world):
    port = free_port()
    program = str(Path(sys.executable).with_name("chroma"))
    server = world.start(
        program, "run", "--path", str(world.root / "served"), "--host", "127.0.0.1", "--port", str(port)
    )

    def answers():
        try:
            return httpx.get(f"http://127.0.0.1:{port}/api/v2/heartbeat", trust_env=False).is_success
        except httpx.TransportError:
            return False

    try:
        eventually(answers)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.communicate()


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url, server.seen = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append(self.path)
        repository, _, rest = self.path.partition("/resolve/")
        file = EMBEDDER / rest.partition("/")[2]
        if repository != "/Xenova/all-MiniLM-L6-v2" or not file.is_file():
            return self.send_error(404)
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(file.name.encode()).hexdigest()}"')
        self.send_header("Content-Length", str(file.stat().st_size))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(file.read_bytes())

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
