"""Ollama: the choice of model, the context, and the tool loop."""

import pytest

from nexus.providers.ollama.client import base_url, stays_on_this_machine
from tests.rig import ollama
from tests.rig.steps import Fault, Say, Tool, Write
from tests.test_providers import structured


def results(world):
    return [message["content"] for message in world.api.requests[-1].body["messages"] if message["role"] == "tool"]


@pytest.mark.parametrize(
    ("host", "url"),
    [
        *((host, "http://127.0.0.1:11434") for host in ("", "0.0.0.0", ":11434", ' "127.0.0.1:11434/" ')),
        ("localhost", "http://localhost:11434"),
        ("::1", "http://[::1]:11434"),
        ("[::]:9", "http://[::1]:9"),
        ("https://box.example", "https://box.example:443"),
    ],
)
def test_the_host_may_take_any_form_that_ollama_takes(host, url):
    assert base_url(host) == url
    assert stays_on_this_machine(host) == ("example" not in host)


def test_it_picks_a_chat_model_that_runs_here(world):
    world.api.models = {
        "embedder": {"capabilities": ["embedding"], "size": 9 << 20},
        "big:120b-cloud": {"size": 8 << 20},
        "elsewhere": {"remote_host": "https://cloud.example", "size": 8 << 20},
        "giant": {"size": 1 << 50},
        "no-tools": {"capabilities": ["completion"], "size": 7 << 20},
        "small": {"size": 1 << 20},
        "right": {"size": 2 << 20},
    }
    assert world.execute("Hi", "--local").json["attempts"][0]["model"] == "right"
    for model in ("embedder", "elsewhere", "absent"):
        assert world.execute("Hi", "--local", "--model", model).outcomes == [("ollama", "unavailable")]
    assert len(world.api.requests) == 1


def test_a_second_host_is_a_provider_and_a_remote_one_is_not_local(world):
    hosts = {"spare": {"type": "ollama", "host": world.api.url}, "far": {"type": "ollama", "host": "box.example"}}
    world.configure(providers={"primary": "far", "fallback": ["ollama", "spare"], "settings": hosts})
    world.env["OLLAMA_HOST"] = "127.0.0.1:1"
    result = world.execute("Hi", "--local")
    assert result.outcomes == [("ollama", "unavailable"), ("spare", "ok")] and result.json["degraded"] is None


def test_the_context_is_sized_to_the_prompt_and_grows_if_that_was_too_small(world):
    world.api.scripts["ollama"] = [Fault("context"), Say()]
    assert world.execute("-", "--local", stdin="word " * 10_000).code == 0
    assert [request.body["options"]["num_ctx"] for request in world.api.requests] == [32768, 65536]
    assert (world.api.requests[0].body["truncate"], world.api.requests[0].body["shift"]) == (False, False)


@pytest.mark.parametrize("step", [Fault("empty"), Fault("html"), Say("Half of", stop="length")])
def test_a_broken_answer_is_never_a_success(world, step):
    world.api.scripts["ollama"] = [step]
    result = world.execute("Hi", "--local")
    assert (result.code, result.json["output"], result.outcomes) == (1, "", [("ollama", "invalid")])


def test_a_cut_stream_is_retried_and_leaves_no_fragment(world):
    world.api.scripts["ollama"] = [Fault("cut"), Say("Whole.")]
    assert world.execute("Hi", "--local").json["output"] == "Whole."


def test_the_tools_read_the_project_and_nothing_secret_or_outside(world):
    outside = world.write("~/outside.txt", "needle OUTSIDE")
    world.commit(
        {"src/a.py": "needle = 1\n", "config.py": 'needle_password = "hunter2hunter2"\n', ".gitignore": "*.log"}
    )
    world.write(".env", "needle=SECRET")
    world.write("big.log", "needle IGNORED")
    world.path("link").symlink_to(outside)
    world.path("alias").symlink_to(".env")
    refused = [
        Tool("read", {"path": path})
        for path in (".env", "alias", "link", str(outside), "../home/outside.txt", ".git/config")
    ]
    allowed = [
        Tool("list", {}),
        Tool("search", {"text": "NEEDLE"}),
        Tool("read", {"path": "src/a.py"}),
        Tool("history", {}),
    ]
    world.api.scripts["ollama"] = [*allowed, *refused, Tool("shell", {}), Say()]
    assert world.execute("Look", "--local").code == 0
    listing, found, content, history, *errors = results(world)
    assert "src/a.py" in listing and ".env" not in listing
    assert found == 'config.py:1: needle_password = "[redacted]"\nsrc/a.py:1: needle = 1'
    assert content == "needle = 1\n" and "The first commit" in history
    assert len(errors) == 7 and all(error.startswith("Error") for error in errors)


def test_the_loop_is_bounded(world):
    world.api.scripts["ollama"] = [lambda request: Tool("list", {}) if "tools" in request.body else Say("Enough.")]
    assert world.execute("Look", "--local").json["output"] == "Enough."
    assert len(world.api.requests) == 13


def test_a_model_without_tools_is_told_so_and_does_not_edit(world):
    world.api.models = {"plain": {"capabilities": ["completion"]}}
    assert world.execute("Look", "--local").code == 0
    assert "cannot see" in world.api.requests[0] and "tools" not in world.api.requests[0].body
    assert world.execute("Edit", "--local", "--permission", "edit").outcomes == [("ollama", "unavailable")]


def test_read_permission_blocks_a_write(world):
    world.api.scripts["ollama"] = [Write("a.py", "x"), Say("Written!")]
    assert world.execute("Write", "--local").code == 4
    assert not world.path("a.py").exists()


def test_a_chosen_local_model_edits_inside_the_project(world):
    world.write("a.py", "one\r\ntwo\r\n")
    refused = [Write(path, "x") for path in ("../home/x", ".git/hooks/pre-commit", ".env", ".nexus.json")]
    replace = Tool("replace", {"path": "a.py", "old": "one\ntwo", "new": "1\n2"})
    world.api.scripts["ollama"] = [Write("new/b.py", "b\n"), replace, *refused, Say()]
    assert world.execute("Edit", "--provider", "ollama", "--permission", "edit").json["changedFiles"] == [
        "a.py",
        "new/b.py",
    ]
    assert world.path("a.py").read_bytes() == b"1\r\n2\r\n" and not world.path("~/x").exists()


def test_the_real_server_answers_with_and_without_tools(world, real_ollama):
    world.env["OLLAMA_HOST"] = real_ollama
    for model in (ollama.MODEL, ollama.MODEL_WITH_TOOLS):
        run = world.execute("What is the capital of France?", "--local", "--model", model, timeout=240).json
        assert "Paris" in run["output"] and run["usage"]["outputTokens"] > 0


def test_the_real_server_follows_a_schema(world, real_ollama):
    world.env["OLLAMA_HOST"] = real_ollama
    assert structured(world, "ollama").json["value"]["name"]


def test_the_real_server_is_not_allowed_to_cut_a_prompt(world, real_ollama):
    world.env["OLLAMA_HOST"] = real_ollama
    assert world.execute("-", "--local", stdin="filler words " * 10_000, timeout=240).outcomes == [
        ("ollama", "context")
    ]
