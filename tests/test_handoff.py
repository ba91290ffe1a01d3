"""Work survives a failover."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.core import events as ev
from nexus.core.text import size
from nexus.failover.handoff import hand_off, steps_of
from nexus.workspace.secrets import redact
from tests.rig.steps import Fault, Say, Shell, Tool, Write
from tests.rig.world import NEXUS, eventually

KEY = "sk-ant-" + "a1" * 20


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_the_next_agent_gets_the_task_the_file_and_its_diff(rig, first, second):
    world = rig(
        **{first: [Write("a.py", "x = 1\n"), Fault("quota")], second: [Write("b.py", "y = 2\n"), Say("Finished.")]}
    )
    world.commit({"old.txt": "one\n"})
    world.write("old.txt", "THE-USERS-OWN-EDIT\n")
    run = world.execute("THE-TASK", "--permission", "edit", "--provider", first).json
    assert (run["output"], run["changedFiles"]) == ("Finished.", ["a.py", "b.py"])
    handed = run["attempts"][1]["handOff"]
    assert f"THE-TASK\n\n{handed}" in world.api.to(second)[0]
    assert "a.py" in handed and "+x = 1" in handed and "Do not start again" in handed
    assert "THE-USERS-OWN-EDIT" not in handed
    assert handed in world.nexus("show").out
    assert "+y = 2" in world.nexus("show", "--diff").out


def test_findings_of_a_read_only_task_are_handed_over_without_secrets(rig):
    steps = [Tool("Read", {"file_path": "a.py"}, say="I suspect the cache."), Shell("cat .env"), Shell("git log")]
    world = rig(claude=[*steps, Fault("quota")])
    world.commit({"a.py": f"FILE-TEXT = '{KEY}'\n", ".env": "DATABASE=plain-looking\n"})
    world.execute("Why is it slow?")
    handed = world.api.to("codex")[0]
    assert "I suspect the cache." in handed and "FILE-TEXT" in handed and "The first commit" in handed
    assert KEY not in handed and "plain-looking" not in handed


def test_a_local_model_takes_over_an_edit_only_when_allowed_and_the_hand_off_accumulates(rig):
    world = rig(
        claude=[Write("a.py", "x = 1\n"), Write(".env", "DATABASE=plain-looking\n"), Fault("quota")],
        codex=[Write("b.py", "y = 2\n"), Fault("quota")],
        ollama=[Write("c.py", "z = 3\n"), Say("Finished.")],
    )
    stopped = world.execute("THE-TASK", "--permission", "edit")
    assert (stopped.code, stopped.outcomes[-1]) == (1, ("ollama", "skipped"))
    assert stopped.json["changedFiles"] == [".env", "a.py", "b.py"] and not world.api.to("ollama")
    assert world.nexus("resume", "--permission", "full").code == 2

    world.configure(providers={"settings": {"ollama": {"allowEdits": True}}})
    run = world.nexus("resume", "--json").json
    assert (run["id"], run["status"], run["changedFiles"]) == (
        stopped.json["id"],
        "ok",
        [".env", "a.py", "b.py", "c.py"],
    )
    assert run["degraded"]
    handed = world.api.to("ollama")[0]
    assert all(words in handed for words in ("THE-TASK", "+x = 1", "+y = 2")) and "plain-looking" not in handed
    assert world.nexus("resume").code == 2
    assert world.nexus("undo").code == 0 and not list(world.project.iterdir())


def test_a_second_editing_run_waits_for_the_first(world):
    def first_step(_):
        eventually(world.path("~/go").exists)
        return Write("a.py", "1\n")

    world.api.scripts["ollama"] = [first_step, Say(), Write("b.py", "2\n"), Say()]
    argv = (NEXUS, "execute", "Edit", "--mode", "simple", "--local", "--permission", "edit")
    first = world.start(*argv)
    eventually(lambda: world.api.requests)
    second = world.start(*argv)
    assert "Waiting for another run" in second.stderr.readline()
    world.write("~/go", "")
    assert "Changed 1 file:\n  a.py" in first.communicate()[1]
    assert "Changed 1 file:\n  b.py" in second.communicate()[1]


@given(
    st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 3000)), min_size=1, max_size=60),
    st.integers(0, 50_000),
    st.integers(3000, 40_000),
)
def test_the_hand_off_fits_its_room_and_keeps_the_command_that_was_cut_off(sizes, diff_lines, room):
    events = []
    for number, (said, output) in enumerate(sizes):
        events += [
            ev.Text("é" * said),
            ev.ToolStarted(str(number), "command", "ls"),
            ev.ToolFinished(str(number), True, "o\n" * output),
        ]
    events += [ev.ToolStarted("plan", "plan", "THE-PLAN"), ev.ToolStarted("last", "command", "make migrate")]
    steps = steps_of([ev.Entry(0, event, "stage", 1) for event in events], "stage")
    text = hand_off(steps, ["a.py"], "diff --git a/a.py b/a.py\n" + "+x\n" * diff_lines, room)
    assert size(text) <= room
    assert "make migrate" in text.partition("cut off mid-way")[2] and "THE-PLAN" in text and "diff --git" in text


@pytest.mark.parametrize(
    "template",
    ["DB_PASSWORD={}", 'apiKey: "{}"', "password: {}", "postgres://app:{}@db/x", "Authorization: Bearer {}", "ghp_{0}{0}{0}",
     "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----"],
)  # fmt: skip
def test_a_secret_is_redacted(template):
    assert "s3cretValue9" not in redact(template.format("s3cretValue9"))


@pytest.mark.parametrize(
    "code",
    [
        "token = read_token()",
        "password: str",
        "API_KEY=$API_KEY",
        "max_tokens = 40000000",
        "https://a.example:8080/x@y",
    ],
)
def test_ordinary_code_is_not(code):
    assert redact(code) == code


def test_what_the_projects_env_file_holds_is_masked_however_it_was_reached(rig):
    world = rig(claude=[Shell("grep -rn = ."), Shell("cp .env copy.txt"), Fault("quota")])
    world.write(".env", "DB_PASS=Zq81hunter2xx\nBUCKET=plain-looking\n")
    world.execute("Go", "--permission", "full")
    handed = world.api.to("codex")[0]
    assert "copy.txt" in handed and "Zq81hunter2xx" not in handed and "plain-looking" not in handed
