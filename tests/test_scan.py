"""`nexus scan`: the survey, what reviewers can reach, and the ranked result."""

import json
import threading

import pytest

from nexus.verification.exhibit import masked
from nexus.workspace.survey import survey
from tests.rig.steps import Fault, Say, Shell, Tool
from tests.rig.world import CACHE, snapshot

KEY = "sk-" + "HIDDEN" * 5
PEM = "-----BEGIN PRIVATE KEY-----\nHIDDEN\nHIDDEN\n-----END PRIVATE KEY-----\n"
FILES = {
    ".gitignore": "private/\n",
    ".env": "MARK=HIDDEN-ENV\n",
    "src/app.py": f'MARK = "VISIBLE"\nKEY = "{KEY}"\nPEM = """{PEM}"""\nrun(user_input)\n',
    "tests/test_app.py": "pass\n",
}


def finding(title, file="src/app.py", line=1, impact="low", effort="small", quote=""):
    return {"title": title, "problem": "Why.", "fix": "How."} | locals()


def by_area(**findings):
    def reply(request):
        area = next((area for area in findings if f"Review the {area} " in request), None)
        return Say(value={"findings": findings.get(area, [])})

    return reply


def test_the_survey_describes_the_project_without_its_secrets(world):
    manifests = {
        "package.json": json.dumps({"dependencies": {"@a/b": "https://me:HIDDEN@host/b"}}),
        "pyproject.toml": '[project]\ndependencies = ["httpx>=0.28", "own @ https://HIDDEN@host/own"]\n',
        "requirements.txt": "# Why\nflask==3\n-i https://HIDDEN@host\ngit+https://HIDDEN@host/a\n",
        "go.mod": "module a\n\nrequire (\n\tgithub.com/a/b v1.0.0\n)\n",
        "rust/Cargo.toml": "[dependencies",
    }
    world.commit(FILES | manifests | {".github/workflows/ci.yml": "", "private/HIDDEN.py": "x" * 9999})
    world.commit({"tests/test_app.py": "pass  # again\n", ".env": "HIDDEN"})
    world.path("link.py").symlink_to(".env")
    found = survey(world.project)
    assert (found.languages, found.tests, found.ci) == ([("Python", 2)], 1, [".github/workflows/ci.yml"])
    assert (found.largest[0][0], found.most_changed[0]) == ("src/app.py", ("tests/test_app.py", 2))
    assert found.dependencies == {
        "go.mod": ["github.com/a/b"], "package.json": ["@a/b"], "pyproject.toml": ["httpx", "own"],
        "requirements.txt": ["flask"], "rust/Cargo.toml": ["(the file cannot be parsed)"],
    }  # fmt: skip
    assert not [word for word in ("HIDDEN", ".env", "link.py") if word in found.markdown()]
    assert list(survey(world.project, "src").files) == ["src/app.py"]


def test_masking_keeps_the_line_numbers():
    lines = masked(FILES["src/app.py"]).splitlines()
    assert lines.index("run(user_input)") == FILES["src/app.py"].splitlines().index("run(user_input)")
    assert "HIDDEN" not in "".join(lines)


@pytest.mark.parametrize("provider", ["claude", "codex", "gemini", "ollama"])
def test_reviewers_reach_no_ignored_or_secret_file(rig, provider):
    world = rig()
    world.commit(FILES | {"private/notes.txt": "MARK HIDDEN-IGNORED", "old.txt": "HIDDEN-HISTORY"})
    world.git("rm", "-q", "old.txt")
    world.write("~/notes.txt", "HIDDEN-HOME")
    world.path("link.txt").symlink_to(".env")
    world.env["OWN_SETTING"] = "HIDDEN-VARIABLE"
    # A launcher, as version managers install, hides where Codex itself lies.
    world.write("~/bin/codex", f'#!/bin/sh\nexec {CACHE}/bin/codex "$@"\n').chmod(0o755)
    world.configure(providers={"settings": {"codex": {"command": "../home/bin/codex"}}})
    paths = ["src/app.py", ".env", "private/notes.txt", "link.txt"]
    paths += [str(world.path(path)) for path in (*paths[:3], "~/notes.txt")]
    commands = ["grep -r MARK .", "git log -p", f"git -C {world.project} log -p", "printenv"]
    steps = {
        "claude": [*(Tool("Read", {"file_path": path}) for path in paths), *map(Shell, commands)],
        "codex": [*(Shell(f"cat {path}") for path in paths), *map(Shell, commands)],
        "gemini": [*(Tool("read_file", {"file_path": path}) for path in paths), *map(Shell, commands)],
        "ollama": [*(Tool("read", {"path": path}) for path in paths), Tool("search", {"text": "MARK"})],
    }[provider]
    world.api.scripts[provider] = [*steps, Say('{"findings": []}', value={"findings": []})]
    before = snapshot(world.project)
    result = world.nexus("scan", "--focus", "security", "--provider", provider, "--no-failover")
    assert result.code == 0, result.err
    assert len(world.api.requests) > len(steps) and "VISIBLE" in world.api.requests[-1]
    assert not [text for request in world.api.requests for text in request.strings if "HIDDEN" in text]
    assert snapshot(world.project) == before and not list(world.tmp.glob("nexus-*"))


def test_the_users_own_deny_rules_follow_into_the_copy(rig):
    reads = [Tool("Read", {"file_path": path}) for path in ("a.txt", "b.txt")]
    world = rig(claude=[*reads, Say(value={"findings": []})])
    rules = json.dumps({"permissions": {"deny": ["Read(/b.txt)"]}})
    world.commit(
        {"a.txt": "VISIBLE", "b.txt": "HIDDEN", ".gitignore": ".claude/", ".claude/settings.local.json": rules}
    )
    assert world.nexus("scan", "--focus", "docs").code == 0
    assert "VISIBLE" in world.api.requests[-1] and "HIDDEN" not in world.api.requests[-1]


def test_findings_are_checked_merged_and_ranked(world):
    world.commit(FILES | {"private/notes.txt": "text"})
    unreal = [("absent.py", 1), ("src/app.py", 99), ("src/app.py", 0), (".env", 1), ("private/notes.txt", 1)]
    world.api.scripts["ollama"] = [
        by_area(
            architecture=[finding("Tidy up"), finding("Rebuild", line=2, impact="medium", effort="large")],
            security=[finding("Check the input", line=70, impact="high", quote="run(user_input)")],
            tests=[finding("Check input", f"{world.project}/src/app.py", 8), finding("Cover", "./tests/test_app.py", impact="medium")],
            docs=[finding("Invented", file, line, "high") for file, line in unreal],
        )
    ]  # fmt: skip
    result = world.nexus("scan", "--local", "--json")
    found = result.json["verification"]
    assert [(item["title"], item["file"], item["line"], item["areas"]) for item in found["improvements"]] == [
        ("Check the input", "src/app.py", 8, ["security", "tests"]),
        ("Cover", "tests/test_app.py", 1, ["tests"]),
        ("Rebuild", "src/app.py", 2, ["architecture"]),
        ("Tidy up", "src/app.py", 1, ["architecture"]),
    ]
    assert (result.code, len(found["dropped"])) == (0, len(unreal))
    assert "1. **Check the input** at `src/app.py:8`" in result.json["output"]
    assert "Invented" not in result.json["output"]


def test_reviewers_run_side_by_side_up_to_max_parallel(world):
    world.commit(FILES)
    world.configure(execution={"maxParallel": 2})
    pair = threading.Barrier(2, timeout=30)

    def reply(request):
        pair.wait()
        return Say(value={"findings": []})

    world.api.scripts["ollama"] = [reply]
    result = world.nexus("scan", "--local", "--focus", "docs,tests", "--focus", "Security,performance", "--json")
    assert (result.code, len(result.outcomes)) == (0, 4)
    first = [f"Review the {area} " for area in ("docs", "tests")]
    assert all(any(text in request for text in first) for request in world.api.requests[:4])


def test_an_incomplete_scan_says_so_and_resumes_with_what_is_missing(world):
    world.commit(FILES)
    world.api.scripts["ollama"] = [by_area(architecture=[finding("First")], docs=[finding("Last", line=2)])]
    result = world.nexus("scan", "--local", "--max-calls", "3")
    assert result.code == 1 and "no review of tests, docs" in result.out and "First" in result.out
    result = world.nexus("resume", "--max-calls", "5", "--json")
    assert (result.code, len(result.outcomes)) == (0, 5)
    assert "Incomplete" not in result.json["output"] and "Last" in result.json["output"]


def test_a_scan_with_no_review_is_a_failure(world):
    world.commit(FILES)
    world.api.scripts["ollama"] = [Fault("empty")]
    result = world.nexus("scan", "--local", "--focus", "docs")
    assert result.code == 1 and "Incomplete" in result.out and "nothing to improve" not in result.out


def test_a_dry_run_and_a_simulation_call_no_model(world):
    world.commit(FILES)
    assert "5 calls" in world.nexus("scan", "--dry-run").out
    result = world.nexus("scan", "src", "--mode", "simulate", "--fail", "claude=quota", "--json")
    assert (result.code, len(result.json["verification"]["improvements"]) > 0) == (0, True)
    assert not world.api.requests


@pytest.mark.parametrize(
    ("argv", "told"),
    [
        (["--focus", "secruity"], '"security"'),
        (["absent"], "no file or folder"),
        (["src/app.py"], "is a file"),
        (["private"], "neither ignored nor secret"),
        (["../home"], "whole home"),
    ],
)
def test_wrong_usage(world, argv, told):
    world.commit(FILES | {"private/notes.txt": "text"})
    result = world.nexus("scan", "--json", *argv)
    assert result.code == 2 and told in result.json["error"]
