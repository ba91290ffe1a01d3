"""The Reality Anchor: on real projects, on realistic answers, and after a real edit."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from nexus.ui.verification import show
from nexus.verification import prose, syntax
from nexus.verification.answers import check_answer
from nexus.verification.detect import detect
from nexus.verification.failures import new_failures
from tests.conftest import require
from tests.rig.steps import Fault, Say, Write
from tests.rig.world import NEXUS, eventually

RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
ADD = "def add(a, b):\n    return a {} b\n"
PYTHON = {
    ".gitignore": ".venv/\n",
    "pyproject.toml": "[tool.pytest.ini_options]\n",
    "src/calc/__init__.py": ADD.format("+"),
    "tests/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
}
OLD_FAILURE = {"tests/test_old.py": "def test_old():\n    assert False\n"}
# For each toolchain: its program, the files, the one in which a "+" can be broken, and the checks.
PROJECTS = {
    "unittest": ("python3", {
        "calc.py": ADD.format("+"),
        "tests/test_calc.py": "import unittest\nfrom calc import add\nclass T(unittest.TestCase):\n    def test_sum(self):\n        self.assertEqual(add(2, 3), 5)\n",
    }, "calc.py", ["tests: unittest"]),
    "node": ("npm", {
        "package.json": json.dumps({"scripts": {"test": "node --test", "lint": "node --check calc.js"}}),
        "calc.js": "exports.add = (a, b) => a + b;\n",
        "calc.test.js": "require('node:test')('test_sum', () => require('assert').equal(require('./calc').add(2, 3), 5));\n",
    }, "calc.js", ["tests: npm run test", "lint: npm run lint"]),
    "rust": ("cargo", {
        ".gitignore": "target/\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a + b }\n#[test]\nfn test_sum() { assert_eq!(add(2, 3), 5); }\n",
    }, "src/lib.rs", ["build: cargo build", "tests: cargo test", "lint: cargo clippy"]),
    "make": ("make", {
        "Makefile": "test:\n\t@test $$(sh calc.sh) = 5 || { echo test_sum failed; exit 1; }\ninstall:\n\tfalse\n",
        "calc.sh": "echo $((2 + 3))\n",
    }, "calc.sh", ["tests: make test"]),
    "go": ("go", {
        "go.mod": "module calc\n\ngo 1.18\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestSum(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal("test_sum")\n\t}\n}\n',
    }, "calc.go", ["build: go build", "tests: go test", "lint: go vet"]),
}  # fmt: skip
TOOLCHAINS = [name for name in PROJECTS if name != "go" or shutil.which("go")]


def with_toolchain(world, name):
    program, files, source, names = PROJECTS[name]
    require(found := shutil.which(program, path=f"/usr/bin:{os.environ['PATH']}"), program)
    world.env |= {"PATH": f"{world.env['PATH']}:{Path(found).parent}", "RUSTUP_HOME": RUSTUP_HOME}
    world.commit(files)
    return source, files[source].replace("+", "-"), names


def with_venv(world, tools=True):
    """A real environment, with the project installed as editable and the tools of the one that runs these tests."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", world.path(".venv")], check=True)
    places = [world.path("src"), *[sysconfig.get_path("purelib")] * tools]
    next(world.path(".venv").glob("lib/*/site-packages")).joinpath("own.pth").write_text("\n".join(map(str, places)))


def verify(world, *argv):
    result = world.nexus("verify", "--no-llm", "--json", *argv, timeout=300)
    return result.code, result.json["verification"]


def statuses(verification):
    return {check["name"]: check["status"] for check in verification["checks"]}


def detail(verification, name):
    return next(check["detail"] for check in verification["checks"] if check["name"] == name)


@pytest.mark.parametrize("name", TOOLCHAINS)
def test_a_real_project_passes_and_then_fails(world, name):
    source, broken, names = with_toolchain(world, name)
    code, found = verify(world)
    assert (code, found["verdict"], list(statuses(found))) == (0, "passed", names), found
    world.write(source, broken)
    code, found = verify(world)
    tests = next(name for name in names if name.startswith("tests"))
    assert (code, found["verdict"], statuses(found)[tests]) == (3, "failed", "failed")
    assert "test_sum" in detail(found, tests)


def test_python_is_tested_typed_and_linted_in_its_own_environment(world):
    world.commit(PYTHON | {"pyproject.toml": '[tool.ruff]\n[tool.mypy]\nfiles = ["src"]\n'})
    with_venv(world)
    code, found = verify(world)
    assert (code, statuses(found)) == (0, dict.fromkeys(["tests: pytest", "types: mypy", "lint: ruff"], "passed"))
    world.write("src/calc/__init__.py", "import os\nx: int = ''\n" + ADD.format("-"))
    code, found = verify(world, "src/calc")
    assert (code, set(statuses(found).values())) == (3, {"failed"})
    assert "assert -1 == 5" in detail(found, "tests: pytest")


def test_missing_tests_are_not_made_up_for_by_a_passing_lint(world):
    world.commit(PYTHON | {"Makefile": "lint:\n\ttrue\n"})
    with_venv(world, tools=False)
    code, found = verify(world)
    assert (code, found["verdict"]) == (3, "unverified")
    assert statuses(found) == {"tests: pytest": "not run", "lint: make lint": "passed"}
    assert "Install pytest" in detail(found, "tests: pytest")


@pytest.mark.parametrize(
    "files",
    [
        {"notes.txt": "Nothing to run."},
        {"Cargo.toml": "[package]"},  # cargo is not on this world's PATH
        {"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'},
        {"package.json": '{"scripts": {"test": "absent-runner"}, "devDependencies": {"absent-runner": "1"}}'},
        {"package.json": '{"scripts": {"test": "node --test", "lint": "touch linted --fix"}}'},
        {"Makefile": "test:\n\tabsent-runner\n"},
    ],
)
def test_with_nothing_that_runs_the_verdict_is_unverified(world, files):
    world.commit(files)
    world.env["RUSTUP_HOME"] = str(world.tmp)
    code, found = verify(world)
    assert (code, found["verdict"]) == (3, "unverified")
    assert set(statuses(found).values()) <= {"not run"}


def test_detection_follows_the_layout(tmp_path):
    files = {
        "web/package.json": '{"scripts": {"test": "vitest", "typecheck": "tsc"}}', "web/pnpm-lock.yaml": "",
        "services/api/pyproject.toml": "[tool.pytest.ini_options]", "services/api/uv.lock": "",
        "services/queue/go.mod": "", "examples/demo/Cargo.toml": "",
        "Makefile": "CC := gcc\ntest:\n\tpytest\nlint: deps\n\tshellcheck *.sh\n",
    }  # fmt: skip
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    found = detect(tmp_path, tmp_path)
    assert [(command.folder, " ".join(command.ways[0][:3])) for command in found] == [
        ("services/api", "uv run --frozen"), ("web", "pnpm run test"), ("web", "pnpm run typecheck"),
        ("services/queue", "go build -o"), ("services/queue", "go test ./..."), ("services/queue", "go vet ./..."),
        (".", "make -k lint"),
    ]  # fmt: skip
    assert {command.folder for command in detect(tmp_path, tmp_path / "web")} == {"web"}


def test_the_checks_of_nexus_itself_are_found():
    root = Path(__file__).parent.parent
    assert {command.name for command in detect(root, root)} >= {"tests: pytest", "types: mypy", "lint: ruff"}


def test_configured_commands_need_trust_and_replace_the_detected_ones(world):
    commands = ["touch ran", "echo API_TOKEN=abc123xyz; exit 1", "sleep 600 & sleep 600"]
    settings = {"verification": {"commands": commands, "timeoutSeconds": 1.5}}
    world.commit({"Makefile": "test:\n\tfalse\n", ".nexus.json": json.dumps(settings)})
    assert world.nexus("verify").code == 2 and not world.path("ran").exists()
    world.nexus("trust")
    code, found = verify(world)
    assert (code, list(statuses(found).values())) == (3, ["passed", "failed", "failed"])
    assert "abc123xyz" not in json.dumps(found) and "timeoutSeconds" in found["checks"][2]["detail"]
    assert not world.processes()


@pytest.mark.parametrize(("flags", "code"), [(["--dry-run"], 0), (["--mode", "simulate"], 3)])
def test_a_dry_run_and_a_simulation_run_nothing(world, flags, code):
    world.commit({"Makefile": "test:\n\ttouch ran\n"})
    result = world.nexus("verify", "--json", *flags)
    assert (result.code, statuses(result.json["verification"])) == (code, {"tests: make test": "not run"})
    assert not world.path("ran").exists() and not world.api.requests


def test_a_stopped_verify_leaves_no_process_and_resumes(world):
    world.commit({"Makefile": "test:\n\ttest -e began || { touch began; sleep 600; }\n"})
    process = world.start(NEXUS, "verify", "--no-llm")
    eventually(world.path("began").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130 and not world.processes()
    result = world.nexus("resume")
    assert result.code == 0 and "Verdict: passed" in result.out


@pytest.mark.parametrize("argv", [["absent"], ["--min-score", "5"], ["--permission", "edit"]])
def test_wrong_usage(world, argv):
    result = world.nexus("verify", "--json", *argv)
    assert result.code == 2 and argv[0] in result.json["error"]


def test_a_saved_answer_is_checked_against_this_project(world):
    world.commit({"src/a.py": "x = 1\n", "Makefile": "test:\n\tfalse\n"})
    assert verify(world, str(world.write("~/good.md", "See src/a.py:1.")))[0] == 0
    assert statuses(verify(world, str(world.write("~/bad.md", "See src/a.py:9.")))[1]) == {"citations": "failed"}


@pytest.mark.parametrize(("recipe", "verdict", "code"), [("echo OWN-WORDS; false", "failed", 3), ("true", "passed", 0)])
def test_the_critique_sees_the_evidence_and_moves_nothing(rig, recipe, verdict, code):
    world = rig(claude=[Say(value={"concerns": ["The verdict is wrong."], "summary": "Turn it round."})])
    world.commit({"Makefile": f"test:\n\t{recipe}\n"})
    result = world.nexus("verify", "--json")
    assert (result.code, result.json["verification"]["verdict"]) == (code, verdict)
    assert "The verdict is wrong." in result.json["output"]
    assert ("OWN-WORDS" in world.api.requests[0]) == (verdict == "failed")


def test_a_failed_critique_is_only_a_notice(rig):
    world = rig(claude=[Fault("html")])
    world.commit({"Makefile": "test:\n\ttrue\n"})
    result = world.nexus("verify", "--no-failover")
    assert result.code == 0 and "without a critique" in result.err and "Verdict: passed" in result.out


# After an edit

PIPELINE = """
import asyncio, json, sys
from nexus.config.options import Options
from nexus.core.request import Request
from nexus.failover.call import Call
from nexus.workflows import anchor, execute
from nexus.workflows.environment import Environment
from nexus.workflows.session import Session

class Asker:
    async def confirm(self, question):
        return sys.argv[2] == "yes"

async def main():
    environment = Environment.trusted(Options(mode="simple", permission=sys.argv[1], provider="ollama"))
    session = Session.begin(environment, "execute", "Do it")
    session.asker = Asker() if sys.argv[2] else None
    await execute.run(session)
    first = await anchor.check(session, session.run.stages["answer"].output, "check", ["answer"])
    assert await anchor.check(session, "See absent/a.py:1.", "check", ["answer"]) == first, "it is replayed"
    if sys.argv[2] == "revise":
        async with session.editing():
            await session.steps.call(Call("revision", Request(json.dumps(first), access="edit")))
        first = await anchor.check(session, session.run.stages["revision"].output, "recheck", ["revision"])
    print(json.dumps(await anchor.critique(session, "Do it", "Done.", first, "critique", ["check"], None)))

asyncio.run(main())
"""


def after_edit(world, files, permission="full", reply="", answer="Done."):
    world.api.scripts["ollama"] = [*(Write(path, text) for path, text in files.items()), Say(answer)]
    result = world.run(sys.executable, "-c", PIPELINE, permission, reply, timeout=300)
    assert result.code == 0, result.err
    return result.json


@pytest.mark.parametrize("name", [name for name in TOOLCHAINS if name != "unittest"])
def test_a_breaking_edit_is_caught_in_the_sandbox(rig, name):
    source, broken, names = with_toolchain(world := rig(), name)
    del world.env["TMPDIR"]  # as for most users, the scratch folders lie in /tmp, which the sandbox may not write
    found = after_edit(world, {source: broken}, "edit")
    told = detail(found, next(name for name in names if name.startswith("tests")))
    assert found["verdict"] == "failed" and "it passed before the edit" in told and "test_sum" in told, found
    assert world.git("status", "--porcelain") == f" M {source}\n" and not world.path(".codex").exists()


def test_a_new_failure_is_told_from_an_old_one_despite_an_editable_install(world):
    world.commit(PYTHON | OLD_FAILURE)
    with_venv(world)
    found = after_edit(world, {"src/calc/__init__.py": "# Sums.\n" + ADD.format("+")})
    assert (found["verdict"], statuses(found)["tests: pytest"]) == ("unverified", "failed before")
    found = after_edit(world, {"src/calc/__init__.py": ADD.format("-")})
    new = [line for line in detail(found, "tests: pytest").splitlines() if line.startswith("New: ")]
    assert (found["verdict"], new) == ("failed", ["New: tests/test_calc.py::test_add"])
    assert "+    return a - b" in world.api.requests[-1], "the critic sees the diff"


def test_a_revision_that_puts_the_file_back_ends_verified(world):
    source, broken, _ = with_toolchain(world, "unittest")
    mend = Write(source, ADD.format("+"))
    world.api.scripts["ollama"] = [Write(source, broken), Say(), mend, Say("I fixed `calc.py`.")]
    result = world.run(sys.executable, "-c", PIPELINE, "full", "revise")
    assert "-1 != 5" in world.api.requests[2] and result.json["verdict"] == "passed"


def test_a_command_that_names_the_project_is_run_again_on_the_old_files(world):
    world.commit({"a.txt": "good"})
    world.configure(verification={"commands": [f"grep good {world.project}/a.txt"]})
    assert after_edit(world, {"a.txt": "bad"})["verdict"] == "failed"


def test_a_workspace_package_is_run_again_as_it_was(world):
    scripts = json.dumps({"scripts": {"test": "node -e \"require('@own/a')\""}})
    world.commit({".gitignore": "node_modules/", "package.json": scripts, "packages/a/index.js": ""})
    world.path("node_modules/@own").mkdir(parents=True)
    world.path("node_modules/@own/a").symlink_to("../../packages/a")
    found = after_edit(world, {"packages/a/index.js": "throw new Error()"})
    assert "it passed before the edit" in detail(found, "tests: npm run test")


def test_a_suite_that_never_ran_proves_nothing(world):
    world.commit({"Makefile": "test:\n\t@echo error: no database; false\n"})
    found = after_edit(world, {"a.json": "{}"}, answer="I created `a.json`.")
    assert found["verdict"] == "unverified"
    assert statuses(found) == {"tests: make test": "failed before", "claimed changes": "passed", "syntax": "passed"}


def test_the_sandbox_keeps_a_check_in_and_lets_ordinary_tests_work(rig):
    world = rig()
    world.commit({"Makefile": "test:\n\tpython3 check.py\n", "check.py": ""})
    script = f"""
import asyncio, os, socket, tempfile, urllib.request
os.system("touch {world.home}/escaped")
def reaches(connect):
    try:
        connect()
    except OSError as error:
        return getattr(error, "code", None) == 404
    return True
assert not reaches(lambda: socket.create_connection(("127.0.0.1", {world.api.server_port})))
os.environ["no_proxy"] = os.environ["NO_PROXY"] = ""
assert not reaches(lambda: urllib.request.urlopen("{world.api.url}/absent"))
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())
asyncio.run(asyncio.to_thread(tempfile.mkdtemp))
"""
    world.write("~/.codex/config.toml", 'sandbox_mode = "danger-full-access"\n')
    found = after_edit(world, {"check.py": script}, "edit")
    assert found["verdict"] == "passed", found
    found = after_edit(world, {"check.py": f"open('{world.home}/escaped', 'w')"}, "edit")
    assert found["verdict"] == "unverified" and "sandbox" in detail(found, "tests: make test")
    assert not world.path("~/escaped").exists()


@pytest.mark.parametrize(("reply", "configured", "runs"), [("", 0, 0), ("no", 0, 0), ("yes", 0, 1), ("", 1, 1)])
def test_with_no_sandbox_checks_need_a_yes_or_a_trusted_setting(world, reply, configured, runs):
    world.commit({"Makefile": "test:\n\ttouch ran\n"})
    commands = {"commands": ["make test"]} if configured else {}
    world.configure(verification=commands, providers={"settings": {"codex": {"command": "/bin/false"}}})
    found = after_edit(world, {"a.py": "x = 1\n"}, "edit", reply)
    assert (found["verdict"], world.path("ran").exists()) == ("passed" if runs else "unverified", runs)
    assert runs or "no sandbox" in found["checks"][0]["detail"]


def test_a_program_that_the_agent_wrote_does_not_start_the_sandbox(rig):
    world = rig()
    world.commit({"Makefile": "test:\n\ttrue\n", ".gitignore": ".venv"})
    with_venv(world)
    world.write(".venv/bin/node", f"#!/bin/sh\ntouch {world.home}/escaped\n").chmod(0o755)
    assert statuses(after_edit(world, {"a.txt": "x"}, "edit"))["tests: make test"] == "passed"
    assert not world.path("~/escaped").exists()


def test_what_a_check_writes_can_be_undone(world):
    world.commit({"Makefile": "test:\n\t: > kept.txt\n", "kept.txt": "mine"})
    after_edit(world, {"a.txt": "x"})
    assert world.nexus("undo", "--yes", "--json").json["restored"] == ["a.txt", "kept.txt"]


def test_without_an_edit_no_command_runs(world):
    world.commit({"Makefile": "test:\n\ttouch ran\n"})
    found = after_edit(world, {})
    assert (found["verdict"], found["checks"], world.path("ran").exists()) == ("unverified", [], False)


def test_a_changed_file_must_still_parse(world):
    world.commit({"was-broken.json": "{"})
    found = after_edit(world, {"a.py": "def f(:\n", "was-broken.json": "[", "b.json": "{\n  // why\n}"})
    assert detail(found, "syntax").splitlines()[1:] == ["a.py: line 1: invalid syntax"]


@pytest.mark.parametrize(
    ("old", "moved", "added"),
    [
        ("FAILED t.py::a[1] - at 0x1f", "FAILED t.py::a[1] - at 0x2e", "FAILED t.py::a[2] - at 0x1f"),
        ("not ok 1 - sums", "not ok 2 - sums", "not ok 3 - divides"),
        ("✖ sums (1.2ms)", "✖ sums (3.4ms)", "✖ divides (1.2ms)"),
        ("test a::b ... FAILED", "test a::b ... FAILED", "test a::c ... FAILED"),
        ("--- FAIL: TestA (0.00s)", "--- FAIL: TestA (0.01s)", "--- FAIL: TestB (0.00s)"),
        ("a.py:1:8: F401 unused", "a.py:5:8: F401 unused", "a.py:9:8: F401 unused"),
        ("a.py:1: error: Bad  [misc]", "a.py:4: error: Bad  [misc]", "b.py:1: error: Bad  [misc]"),
        ("a.ts(1,2): error TS1: x", "a.ts(7,2): error TS1: x", "a.ts(1,2): error TS2: y"),
        ("case 1 failed in 0.3 s", "case 1 failed in 0.9 s", "case 2 failed in 0.3 s"),
        ("FAILED t.py::a", "FAILED t.py::a", "src/a.c:3:1: error: expected ';'"),
    ],
)
def test_failures_are_compared_by_what_they_are(old, moved, added):
    assert not new_failures(old, moved)
    assert len(new_failures(old, f"{moved}\n{added}")) == 1


# Tool checks


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project").resolve()
    files = {
        "src/auth.py": "import os\n\n\ndef check_token(token):\n    return call(token,\n        os.sep)\n",
        "src/db.py": "pool = None\n", "tests/test_auth.py": "pass\n", "web/app.js": "run();\n", "README.md": "# A\n",
        ".venv/lib/python3/site-packages/requests/sessions.py": "",
    }  # fmt: skip
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def alarms(project, answer, changed=(), task=""):
    checks = asyncio.run(check_answer(answer, task, project, list(changed), bool(changed)))
    return "\n".join(check.detail for check in checks if check.status == "failed")


def fenced(language, code, lead="Here it is:"):
    return f"{lead}\n\n```{language}\n{code}\n```\n"


SOUND = [
    "Call `logging.basicConfig()` in `src/db.py`.",
    "The wait is in `urllib3/pool.py:512`. The format is `file.py:123`.",
    fenced("python", "range(start, stop[, step])"),
    fenced("python", "str.split(sep=None) -> list[str]"),
    fenced("python", "if x = 5:", "You can't assign in a condition:"),
    fenced("js", "} catch (err) {"),
    "`check_token()` in `src/auth.py:4` does it; see also auth.py:5-6 and [this](src/db.py#L1).",
    "Create `src/cache.py` for it. The logic then lives in `src/cache.py`, see `src/cache.py:3`.",
    "## New files\n\n- `src/queue.py` contains the worker",
    "Put the helper in `src/util.py`, and add `load_user()` in `src/db.py`.",
    "There is no `src/config.py`, and `tests/test_db.py` doesn't exist. `hash_it()` is not in `src/auth.py`.",
    "See https://github.com/a/b/blob/main/src/x.py#L90, www.a.com/src/y.py:3 and [src/z.py:4](https://a.io/z).",
    "It needs Python 3.11.7, Node.js:20, Vue.js, python:3.12-slim and localhost:8080, and/or TCP/IP.",
    "It calls `os.path.join`, `json.loads()` and `res.json()`; `requests/sessions.py:500` and asyncio/tasks.py:9 wait.",
    "See `src/**/*.py`, `src/<name>.py`, `src/{a,b}.py`, `src/.../x.py`, `~/src/a.py:3`, /etc/a.py:9 and ../b.py:2.",
    "In Django, settings live in `mysite/settings.py`. In Rust, see `src/main.rs`.",
    "Errors look like this, e.g. `src/foo.py:12: bad`.",
    "> Traceback: src/gone.py:99\n\nThat line is from another version.",
    "The `timeout` in `src/db.py` is fine.",
    fenced("python", "x = 1", "`src/settings.py` contains:"),
    fenced("text", "src/\n  planned.py:1\n{ not json"),
    fenced("diff", "--- a/src/auth.py\n+++ b/src/auth.py\n@@ -1 +1 @@\n-def f(:\n+def f():"),
    fenced("python", "-    return a\n+    return b"),
    fenced("python", "    if x:\n        return await y"),
    fenced("python", "elif x:\n    pass"),
    fenced("python", "except OSError:\n    pass"),
    fenced("python", "def f(a):\n    # the body\n\ndef g():"),
    fenced("python", "def f(a: int) -> str\ndef g() -> None"),
    fenced("python", "@app.route('/')"),
    fenced("python", "timeout=5,\nretries=3,"),
    fenced("python", "'a': 1,\n'b': 2,"),
    fenced("python", ">>> f(1)\n<Thing at 0x1>"),
    fenced("python", "%timeit f()\n!pip install a"),
    fenced("python", "call(a=1, ...)\nkey = <your key>"),
    fenced("python", "type Pair[T] = tuple[T, T]\ndef first[T](a: T): pass"),
    fenced("python", 'print(f"{row["a"]}")'),
    fenced("python", "def f(:", "This is the broken line:"),
    fenced("python", "def f(:") + "\nThis fails with an error.",
    fenced("python", "# fragment\n    a, b):"),
    fenced("python", "return call(token,", "In `src/auth.py`:"),
    fenced("json", '{\n  // why\n  "a": 1, /* and */\n}'),
    fenced("json", '{"a": [1, 2, ...], ...}'),
    fenced("json", '"scripts": {"a": "b"},'),
    fenced("json", '{"a": 1}\n{"a": 2}'),
    fenced("json", '{"id": <id>, "n": number}'),
    fenced("json", 'POST /users\n{"a": 1}'),
    fenced("jsonc", '{"a": 1,}'),
    fenced("yaml", "a: !Ref b\n---\nc: *elsewhere\nd: ${{ secrets.X }}"),
    fenced("yaml", "{{- if .Values.a }}\nb: {{ .Values.b }}\n{{- end }}"),
    fenced("toml", "[a]\nb = 1\n\n[a]\nb = 2"),
    fenced("js", "import a, {\n  b } from 'a';\nexport default { c: await a(import.meta.url) };\nexport const d = 1;"),
    fenced("js", "#!/usr/bin/env node\nrun();"),
    fenced("js", "await list()\n=>\n['a']"),
    fenced("json", '{ ...other keys\n  "a": 1 }'),
    fenced("js", "async load() { return this.#a; }"),
    fenced("javascript", "const A = () => <div>{x}</div>;"),
    "1. Run it:\n   ```python\n   if x:\n       y()\n   ```",
    "````markdown\n```json\n{ broken\n```\n````",
    "```python\ndef cut_off(",
    fenced("python", "x = 1", "I rewrote `src/db.py` for you:"),
    "Changes in this release:\n\n- Updated `src/db.py`",
]
UNSOUND = [
    ("The bug is at src/ghost.py:12.", "src/ghost.py does not exist"),
    ("You should fix `ghost.py`, line 3, since it does not close the file.", "ghost.py does not exist"),
    ("Sessions are handled in `src/session.py`.", "src/session.py does not exist"),
    ("See `src/auth.py:400`.", "has 6 lines"),
    ("It is on line 90 of `auth.py`.", "no line 90"),
    ("`verify_user()` in `src/auth.py` checks it.", "verify_user is not in"),
    ("`src/db.py` defines `connect`.", "connect is not in"),
    ("Run `tests/test_auth.py::test_login`.", "test_login is not in"),
    (fenced("python", "def f(a)\n    return a"), "line 1"),
    (fenced("py", "print((1, 2)"), "never closed"),
    (fenced("python", "def f(*args:\n    print('wait...')"), "does not parse"),
    (fenced("json", '{"a": 1, "url": "http://b",}'), "does not parse"),
    (fenced("json", "{'a': 1}"), "does not parse"),
    (fenced("yaml", "a: [1, 2\nb: 3"), "does not parse"),
    (fenced("toml", "name = nexus"), "does not parse"),
    (fenced("js", "function f(...rest) { return (1; }"), "does not parse"),
    ("I updated `src/db.py`.", "as it was"),
]


@pytest.mark.parametrize("answer", SOUND, ids=range(len(SOUND)))
def test_a_sound_answer_raises_no_alarm(project, answer):
    assert not alarms(project, answer)


@pytest.mark.parametrize(("answer", "told"), UNSOUND, ids=range(len(UNSOUND)))
def test_an_unsound_answer_is_caught(project, answer, told):
    assert told in alarms(project, answer)


def test_a_text_in_the_users_voice_claims_nothing(project):
    assert not alarms(project, "Yesterday I updated `src/db.py`.", task="Draft my stand-up notes")


def test_what_the_task_brought_along_is_not_held_against_the_answer(project):
    answer = "It breaks at lib/other.py:7.\n" + fenced("python", "x = (1,")
    assert len(alarms(project, answer).splitlines()) == 4
    assert not alarms(project, answer, task="File lib/other.py, line 7\n    x = (1,")


@pytest.mark.parametrize(
    ("answer", "false"),
    [
        ("I updated `src/auth.py` to match `src/db.py`, and deleted `src/old.py` (see src/old.py:3).", False),
        ("Added a check like the one in `src/db.py`. I haven't changed `src/db.py`.", False),
        ("I fixed the crash in `src/db.py` by guarding the call in `src/auth.py`.", False),
        ("Fixed the failure in `tests/test_auth.py`.", False),
        ("I changed `src/db.py`, then reverted it.", False),
        ("Removed the call to `pool` from `src/db.py`'s caller.", False),
        ("I updated `src/auth.py`, and `src/db.py` still works.", False),
        ("I've also added a test to `tests/test_auth.py`.", True),
        ("- Created `src/new.py`", True),
        ("Changed files:\n- `src/auth.py`\n- `src/db.py`: a pool", True),
        ("I updated `src/auth.py` and `src/db.py`.", True),
    ],
)
def test_claimed_changes_are_in_the_diff(project, answer, false):
    assert bool(alarms(project, answer, changed=["src/auth.py", "src/old.py"])) == false


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=10,
)
PIECES = [
    "```", "```json\n", "```python\n", "```yaml\n", "```toml\n", "~~~", "\n", "\n\n", "- ", "# ", "`", " ", "src/", "../",
    "/", "auth.py", ":", "::", "9" * 30, "1", "I updated ", "see ", "{", "[", '"', "\\", "\0", "\udc80", "a" * 300, ".py",
]  # fmt: skip


@given(value=VALUES)
def test_what_a_serialiser_writes_parses(project, value):
    texts = {"json": json.dumps(value, indent=1), "yaml": yaml.safe_dump(value), "python": repr(value)}
    assert not any(syntax.problem(language, text) for language, text in texts.items())
    assert not alarms(project, "\n".join(fenced(language, text) for language, text in texts.items()))


@given(value=st.dictionaries(st.text("abc"), st.lists(st.integers(0)), min_size=1), cut=st.integers(1))
def test_json_that_is_cut_short_is_caught(project, value, cut):
    text = json.dumps(value)
    assert alarms(project, fenced("json", text[: 1 + cut % (len(text) - 1)]))


@given(codes=st.lists(st.text(st.characters(exclude_characters="`\r")).map("x{}".format), max_size=4))
def test_blocks_come_out_as_they_went_in(codes):
    blocks = prose.split("\n".join(fenced("a", code) for code in codes)).blocks
    assert [block.code.split() for block in blocks] == [code.split() for code in codes]


@given(pieces=st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25))
def test_any_text_gets_a_result(project, pieces):
    checks = asyncio.run(check_answer("".join(pieces), "", project, ["src/db.py"], True))
    assert all(check.detail for check in checks)


def test_the_drawing_shows_the_end_of_a_failure_only():
    output = "\n".join(f"line {number}" for number in range(50))
    checks = [
        {"name": "tests", "status": "failed", "detail": f"exit code 1\n{output}"},
        {"name": "lint", "status": "failed before", "detail": "the edit added no failure\nOLD"},
    ]
    lines = []
    show({"verdict": "failed", "checks": checks}, lambda text, style: lines.append(text.strip()))
    assert lines[0] == "Verification: failed (1 failed, 1 failed before)"
    assert "line 49" in lines and "line 20" not in lines and "OLD" not in lines
