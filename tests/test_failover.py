"""The failover policy, on the real Claude Code and Codex against a scripted API."""

import json
import time
from datetime import datetime

import pytest

from tests.rig.steps import Fault, Say, Shell, Tool
from tests.rig.world import NEXUS

KINDS = {
    "quota": "quota", "billing": "billing", "context": "context", "401": "auth", "429": "transient",
    "429-wait": "transient", "500": "transient", "overloaded": "transient", "cut": "transient", "empty": "invalid",
    "hang": "stall", "stall": "stall",
}  # fmt: skip


def states(world):
    return {provider["name"]: provider for provider in world.nexus("status", "--json").json["providers"]}


@pytest.mark.parametrize(
    ("fault", "kind"), [*KINDS.items(), ("html", "transient"), ("429-long-wait", "transient"), ("404", "unavailable")]
)
def test_claude_fault_is_classified_and_codex_answers(rig, fault, kind):
    world = rig(claude=[Fault(fault)], codex=[Say("From Codex.")])
    if kind == "stall":
        world.configure(providers={"settings": {"claude": {"stallSeconds": 3}}})
    result = world.execute("Hello")
    assert (result.code, result.json["output"], result.json["degraded"]) == (0, "From Codex.", None)
    assert set(result.outcomes[:-1]) == {("claude-code", kind)}
    assert result.outcomes[-1] == ("codex", "ok")
    assert result.err.count("→ codex") == 1
    assert not world.processes()


@pytest.mark.parametrize(("fault", "kind"), [*KINDS.items(), ("html", "transient")])
def test_codex_fault_is_classified_and_claude_answers(rig, fault, kind):
    world = rig(codex=[Fault(fault)], claude=[Say("From Claude.")])
    if kind == "stall":
        world.configure(providers={"settings": {"codex": {"stallSeconds": 4}}})
    result = world.execute("Hello", "--provider", "codex")
    assert set(result.outcomes[:-1]) == {("codex", kind)}
    assert result.json["output"] == "From Claude."
    assert not world.processes()


@pytest.mark.parametrize("fault", ["429", "500", "cut"])
@pytest.mark.parametrize("provider", ["claude", "codex"])
def test_one_blip_causes_no_switch_even_if_the_retry_is_slow(rig, provider, fault):
    slow = 0 if (provider, fault) == ("codex", "cut") else 2.5  # Codex does not say when its retry has been sent
    world = rig(**{provider: [Fault(fault), Say("Recovered.", delay=slow)]})
    result = world.nexus("execute", "Hello", "--mode", "simple", "--provider", provider)
    assert result.out == "Recovered.\n"
    assert {request.provider for request in world.api.requests} == {provider}


def test_a_stored_token_gets_its_one_chance_to_be_renewed(rig):
    assert rig(claude=[Fault("401"), Say()]).execute("Hello").outcomes == [("claude-code", "ok")]


def test_patience_is_longer_once_a_tool_has_run(rig):
    world = rig(claude=[Shell("ls"), *[Fault("500")] * 3, Say("Kept at it.")])
    assert world.execute("Hello").outcomes == [("claude-code", "ok")]


def test_patience_is_longer_when_only_a_local_model_is_left(rig):
    world = rig(claude=[*[Fault("500")] * 3, Say("Kept at it.")])
    world.path("~/.codex/auth.json").unlink()
    assert world.execute("Hello").outcomes == [("claude-code", "ok")]


def test_the_last_provider_is_retried_a_bounded_number_of_times(world):
    world.api.scripts["ollama"] = [Fault("overloaded")]
    result = world.execute("Hello", "--local")
    assert (result.code, result.outcomes) == (1, [("ollama", "transient")] * 4)


def test_a_running_tool_is_no_stall(rig):
    world = rig(claude=[Shell("sleep 5"), Say("Slow but well.")])
    world.configure(providers={"settings": {"claude": {"stallSeconds": 2.5}}})
    assert world.execute("Hello", "--permission", "full").outcomes == [("claude-code", "ok")]


def test_a_refusal_is_not_shopped_around(rig):
    world = rig(claude=[Say("I will not.", stop="refusal")])
    result = world.execute("Hello")
    assert (result.code, result.outcomes) == (1, [("claude-code", "refusal")])
    assert not world.api.to("codex")


def test_a_quota_cooldown_is_shared_and_costs_no_request_until_it_is_reset(rig):
    world = rig(claude=[Fault("quota"), Say()])
    world.execute("First")
    assert world.execute("Second").outcomes == [("claude-code", "skipped"), ("codex", "ok")]
    assert world.execute("Third", "--no-failover").code == 1
    state = states(world)["claude-code"]
    assert state["state"] == "cooling"
    assert datetime.fromisoformat(state["until"]).timestamp() == pytest.approx(time.time() + 7200, abs=120)
    assert len(world.api.to("claude")) == 1
    world.nexus("status", "--reset", "claude")
    assert world.execute("Fourth").outcomes == [("claude-code", "ok")]


def test_a_limit_on_one_model_leaves_the_others_usable(rig):
    world = rig(claude=[lambda request: Fault("quota-opus") if "opus" in request.body["model"] else Say()])
    assert world.execute("Hello").outcomes[0] == ("claude-code", "quota")
    assert world.execute("Hello", "--model", "sonnet").outcomes == [("claude-code", "ok")]
    assert world.execute("Hello").outcomes[0] == ("claude-code", "skipped")


def test_a_login_cooldown_ends_with_the_login(rig):
    world = rig()
    credentials = world.path("~/.claude/.credentials.json")
    saved = credentials.read_text()
    credentials.unlink()
    assert world.execute("Hello").outcomes[0] == ("claude-code", "auth")
    assert world.execute("Hello").outcomes[0] == ("claude-code", "skipped")
    credentials.write_text(saved)
    assert world.execute("Hello").outcomes == [("claude-code", "ok")]


def test_a_guessed_cooldown_is_tried_anyway_when_nothing_else_is_left(rig):
    world = rig(claude=[Fault("429-long-wait"), Say("Back.")])
    assert world.execute("Hello", "--no-failover").code == 1
    assert world.execute("Hello", "--no-failover").json["output"] == "Back."


def test_when_all_fail_the_user_gets_each_cause_its_cure_and_the_earliest_reset(rig):
    world = rig(claude=[Fault("quota")], codex=[Fault("billing")])
    world.env["OLLAMA_HOST"] = "127.0.0.1:1"
    result = world.nexus("execute", "Hello", "--mode", "simple")
    assert (result.code, result.out) == (1, "")
    for words in ("usage limit", "out of credit", "Add credit", "ollama serve", "earliest reset", "nexus resume"):
        assert words in result.err


def test_a_local_stand_in_is_flagged_even_when_quiet(rig):
    result = rig(claude=[Fault("quota")], codex=[Fault("quota")]).execute("Hello", "--quiet")
    assert result.json["provider"] == "ollama"
    assert "usage limit" in result.json["degraded"]
    assert result.err.startswith("Degraded") and result.err.count("\n") == 1


def test_a_pipe_gets_the_final_answer_alone_byte_for_byte(rig):
    answer = "Sure:\r\n```py\n  x = 1\u2028\n```\n\x1b[31m[bold]lines 418-429: usage limit reached, quota exceeded"
    world = rig(claude=[Fault("cut")], codex=[Say(answer)])
    process = world.start(NEXUS, "execute", "Hello", "--mode", "simple")
    assert process.stdout.buffer.read() == answer.encode() + b"\n"
    assert process.wait() == 0


def test_an_answer_that_was_continued_after_max_tokens_is_whole(rig):
    world = rig(claude=[Tool("Glob", {"pattern": "*"}, "Looking."), Say("One, ", stop="max_tokens"), Say("two.")])
    assert world.execute("Hello").json["output"] == "One, two."


def test_model_applies_to_the_first_provider_only(rig):
    world = rig(claude=[Fault("quota")])
    world.execute("Hello", "--model", "haiku")
    assert "haiku" in world.api.to("claude")[0].body["model"]
    assert world.api.to("codex")[0].body["model"].startswith("gpt")


def test_wait_sleeps_until_the_reset_and_goes_on(rig):
    world = rig(claude=[Fault("quota-brief"), Say("After the reset.")])
    result = world.execute("Hello", "--no-failover", "--wait")
    assert result.outcomes == [("claude-code", "quota"), ("claude-code", "ok")]
    assert "Waiting for claude-code" in result.err
    first, second = world.api.to("claude")
    assert second.at - first.at > 2.9


def test_status_spends_no_tokens_unless_it_probes(rig):
    world = rig(codex=[Fault("401")])
    found = states(world)
    assert {name: found[name]["state"] for name in ("claude-code", "codex", "ollama")} == dict.fromkeys(
        ("claude-code", "codex", "ollama"), "ready"
    )
    assert (found["claude-code"]["version"], found["claude-code"]["billing"]) == ("2.1.358", "max subscription")
    assert not world.api.requests
    probed = json.loads(world.nexus("status", "--probe", "--json").out)["providers"]
    assert [provider["state"] for provider in probed[:3]] == ["ready", "cooling", "ready"]
    assert "codex login" in probed[1]["fix"]


def test_status_says_how_to_get_what_is_missing(world):
    world.env["OLLAMA_HOST"] = "127.0.0.1:1"
    result = world.nexus("status")
    assert result.code == 0
    for words in ("npm install -g @anthropic-ai/claude-code", "ollama serve", "--mode simulate"):
        assert words in result.out


def test_a_command_left_in_the_background_does_not_hide_a_stall(rig):
    world = rig(codex=[Tool("exec_command", {"cmd": "sleep 600", "yield_time_ms": 500}), Fault("hang")])
    world.configure(providers={"settings": {"codex": {"stallSeconds": 4}}})
    assert world.execute("Go", "--provider", "codex").outcomes == [("codex", "stall"), ("claude-code", "ok")]
