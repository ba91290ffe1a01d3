"""The contract that every provider keeps, and each one's login and billing."""

import base64
import json
import sys
from pathlib import Path

import pytest

from tests.rig.steps import Say
from tests.rig.world import CACHE

CLIS = ["claude", "codex", "gemini"]
EVERY = [*CLIS, "ollama"]
VERBATIM = ["claude", "codex", "ollama"]


def structured(world, provider):
    result = world.run(sys.executable, "-P", str(Path(__file__).parent / "rig" / "call.py"), provider, timeout=90)
    assert result.code == 0, result.err
    return result


@pytest.mark.parametrize("provider", EVERY)
def test_it_answers_and_reports_its_model_and_usage(rig, provider):
    world = rig(**{provider: [Say("Quarante-deux ✓")]})
    run = world.execute("Hello", "--provider", provider).json
    assert (run["status"], run["output"], run["degraded"]) == ("ok", "Quarante-deux ✓", None)
    assert run["attempts"][0]["model"]
    assert run["usage"]["inputTokens"] > 0 and run["usage"]["outputTokens"] == 42
    assert not world.processes() and not list(world.tmp.glob("nexus-*"))


@pytest.mark.parametrize("provider", EVERY)
def test_a_call_without_tools_is_lean_and_follows_its_schema(rig, provider):
    world = rig(**{provider: [Say('{"name": "Paris", "rank": 2}', value={"name": "Paris", "rank": 2})]})
    world.write("AGENTS.md", "PROJECT-RULE")
    assert structured(world, provider).json["value"] == {"name": "Paris", "rank": 2}
    (request,) = world.api.requests
    assert "SYSTEM-MARK" in request and "PROJECT-RULE" not in request
    assert len(request.text) < 13_500  # a quarter of what Codex sends by default


@pytest.mark.parametrize("provider", EVERY)
def test_invalid_output_is_repaired_once(rig, provider):
    wrong, right = ({"name": name, "rank": 1} for name in ("Atlantis", "Paris"))
    world = rig(**{provider: [Say(json.dumps(value), value=value) for value in (wrong, right, wrong)]})
    assert structured(world, provider).json["value"] == right
    assert "Atlantis does not exist" in world.api.requests[1]
    result = structured(world, provider)
    assert (result.json["value"], [outcome for _, outcome in result.outcomes]) == (None, ["invalid", "invalid"])


def test_codex_gets_a_schema_that_strict_mode_accepts(rig):
    world = rig()
    structured(world, "codex")
    schema = world.api.requests[0].schema
    assert (schema["required"], schema["additionalProperties"]) == (["name", "rank"], False)
    assert "default" not in schema["properties"]["rank"]


@pytest.mark.parametrize("prompt", ["/clear the table please", "--help me", "- look at @note.txt and a@b.c", "!ls"])
@pytest.mark.parametrize("provider", VERBATIM)
def test_a_prompt_reaches_the_model_verbatim(rig, provider, prompt):
    world = rig()
    world.write("note.txt", "INLINED-FILE")
    assert world.execute(prompt, "--provider", provider).code == 0
    (request,) = world.api.requests
    assert prompt in request.strings and "INLINED-FILE" not in request


@pytest.mark.parametrize("provider", EVERY)
def test_a_long_prompt_and_a_long_event_pass_whole(rig, provider):
    prompt, answer = "many words\n" * 20_000 + "end", " ".join(map(str, range(50_000)))
    world = rig(**{provider: [Say(answer)]})
    assert world.execute("-", "--provider", provider, stdin=prompt).json["output"] == answer
    assert prompt in world.api.requests[0]


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
@pytest.mark.parametrize("provider", EVERY)
def test_the_projects_instructions_follow_the_task(rig, provider, name):
    world = rig()
    world.write(name, "PROJECT-RULE\n@docs/more.md\n@../home/outside.md")
    world.write("docs/more.md", "IMPORTED-RULE")
    world.write("~/outside.md", "OUTSIDE-TEXT")
    world.execute("Hello", "--provider", provider)
    (request,) = world.api.requests
    assert request.text.count("PROJECT-RULE") == 1
    assert "IMPORTED-RULE" in request and "OUTSIDE-TEXT" not in request


@pytest.mark.parametrize("permission", ["read", "full"])
@pytest.mark.parametrize("provider", CLIS)
def test_instructions_that_link_outside_the_project_are_not_sent(rig, provider, permission):
    world = rig()
    world.env["NEXUS_TRUST"] = "1"
    for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
        world.path(name).symlink_to(world.write("~/private.md", "OUTSIDE-TEXT"))
    assert world.execute("Hello", "--provider", provider, "--permission", permission).code == 0
    assert "OUTSIDE-TEXT" not in world.api.requests[0]


def test_claude_keeps_the_users_instructions_model_and_key_helper(rig):
    world = rig()
    world.path("~/.claude/.credentials.json").unlink()
    world.write("~/.claude/CLAUDE.md", "USER-RULE @~/shared\\ rules.md")
    world.write("~/shared rules.md", "SHARED-RULE")
    world.write("~/.claude/settings.json", {"model": "haiku", "apiKeyHelper": "echo from-helper"})
    assert world.execute("Hello").json["provider"] == "claude-code"
    (request,) = world.api.requests
    assert "USER-RULE" in request and "SHARED-RULE" in request
    assert "haiku" in request.body["model"] and request.headers["x-api-key"] == "from-helper"


def test_a_stray_key_does_not_take_over_claudes_billing(rig):
    world = rig()
    world.env["ANTHROPIC_API_KEY"] = "stray"
    world.execute("Hello")
    assert "x-api-key" not in world.api.requests[0].headers
    assert "ANTHROPIC_API_KEY is ignored" in world.nexus("status").out
    world.configure(providers={"settings": {"claude-code": {"billing": "api-key"}}})
    world.execute("Hello")
    assert world.api.requests[1].headers["x-api-key"] == "stray"


def test_claude_uses_a_key_where_there_is_no_subscription(rig):
    world = rig(login="key")
    assert world.execute("Hello").json["provider"] == "claude-code"
    assert world.api.requests[0].headers["x-api-key"] == "dummy"


def test_codex_uses_a_key_from_the_environment_only_without_a_stored_login(rig):
    world = rig()
    world.env["CODEX_API_KEY"] = "from-env"
    world.execute("Hello", "--provider", "codex")
    world.path("~/.codex/auth.json").unlink()
    world.execute("Hello", "--provider", "codex")
    assert [request.headers["authorization"] for request in world.api.requests] == ["Bearer dummy", "Bearer from-env"]
    assert not world.path("~/.codex/auth.json").exists()


def test_codex_works_with_a_chatgpt_login(rig):
    claims = {"email": "rig@example.invalid", "exp": 4102444800}
    claims["https://api.openai.com/auth"] = {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account"}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "dummy", "account_id": "account"}
    world = rig()
    world.write(
        "~/.codex/auth.json", {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}
    )
    world.write(
        "~/.codex/config.toml",
        world.path("~/.codex/config.toml")
        .read_text()
        .replace("features = {", "features = { enable_request_compression = false,"),
    )
    world.env["CODEX_API_KEY"] = "stray"
    assert world.execute("Hello", "--provider", "codex").outcomes == [("codex", "ok")]
    assert world.api.requests[0].headers["authorization"] == f"Bearer {token}"
    assert "ChatGPT plan; CODEX_API_KEY is ignored" in world.nexus("status").out


def test_codex_without_a_login_is_passed_at_once(rig):
    world = rig()
    world.path("~/.codex/auth.json").unlink()
    assert world.execute("Hello", "--provider", "codex").outcomes == [("codex", "auth"), ("claude-code", "ok")]
    assert not world.api.to("codex")


def wrapped(world, provider, script):
    """Put a shell script in front of the real program, which it knows as $real."""
    wrapper = world.write(f"~/{provider}-wrapper", f"#!/bin/sh\nreal={CACHE / 'bin' / provider}\n{script}\n")
    wrapper.chmod(0o755)
    world.configure(providers={"settings": {provider: {"command": str(wrapper)}}})


@pytest.mark.parametrize("provider", CLIS)
def test_a_cli_that_does_not_know_a_flag_is_unavailable_with_the_reason(rig, provider):
    world = rig()
    wrapped(world, provider, 'exec $real "$@" --flag-of-another-version')
    run = world.execute("Hello", "--provider", provider, "--no-failover").json
    assert run["attempts"][0]["outcome"] == "unavailable"
    assert "flag-of-another-version" in run["error"] and "npm install -g" in run["error"]


@pytest.mark.parametrize("afterwards", ["exit 1", "trap '' TERM; sleep 600"])
@pytest.mark.parametrize("provider", CLIS)
def test_the_final_event_decides_whatever_the_process_does_next(rig, provider, afterwards):
    world = rig(**{provider: [Say("Kept.")]})
    wrapped(world, provider, f'trap "" TERM; $real "$@"; {afterwards}')
    result = world.execute("Hello", "--provider", provider)
    assert (result.code, result.json["output"]) == (0, "Kept.")
    assert not world.processes()


def test_a_cli_that_crashes_without_a_word_still_fails_over(rig):
    world = rig()
    wrapped(world, "claude", "echo 'not json'; kill -9 $$")
    assert world.execute("Hello").outcomes == [("claude-code", "unknown"), ("codex", "ok")]
