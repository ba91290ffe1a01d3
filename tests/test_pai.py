"""PAI: its files as context, its hooks, and its voice."""

import json
import socket
from http.server import BaseHTTPRequestHandler

import pytest

from nexus.config.settings import Context
from nexus.core.text import size
from nexus.memory.packing import pack
from nexus.memory.pai import Installation
from nexus.memory.pai_context import Reader
from tests.rig.memory import free_port, serving
from tests.rig.models import cast, outline, step
from tests.rig.steps import Fault, Say, Shell
from tests.rig.world import eventually, snapshot

REQUEST = "Research the history of lighthouses"
LAYOUTS = {
    "0.2": ("context/CLAUDE.md", None, "commands/research.md", "context/memory/coast.md"),
    "0.6": ("PAI.md", "skills/research/SKILL.md", "skills/research/workflows/deep.md", None),
    "0.9": ("skills/CORE/SKILL.md", "skills/Research/SKILL.md", None, "history/learnings/2025-11/coast.md"),
    "3.0": ("skills/PAI/SKILL.md", "skills/Research/SKILL.md", "skills/Research/Workflows/Deep.md", "MEMORY/RESEARCH/a.md"),
    "4.0": ("PAI/SKILL.md", "skills/Security/Research/SKILL.md", "skills/Security/Research/Workflows/Deep.md", "PAI/USER/TELOS/GOALS.md"),
}  # fmt: skip
TEXTS = (
    "# Core\nYou serve Ada.",
    "---\nname: Research\ndescription: Finds: things. USE WHEN: research\n---\n# Method\nCite two sources.",
    "# Deep research\nRead the archives first.",
    "Lighthouses of Brittany were her thesis.",
)
OLLAMA = {"primary": "ollama", "fallback": []}


def install(world, layout="4.0", root="~/.claude", **settings):
    for name, text in zip(LAYOUTS[layout], TEXTS, strict=True):
        if name:
            world.write(f"{root}/{name}", text)
    world.write(f"{root}/settings.json", settings)


def hooks(**commands):
    return {event: [{"hooks": [{"type": "command", "command": command}]}] for event, command in commands.items()}


def logging_hooks(*events):
    return hooks(**dict.fromkeys(events, 'test -d "${CLAUDE_PROJECT_DIR}" && (cat; echo) >> "${PAI_DIR}/log"'))


def logged(world):
    log = world.path("~/.claude/log")
    return [json.loads(line) for line in log.read_text().splitlines() if line] if log.exists() else []


def events(world):
    return [message["hook_event_name"] for message in logged(world)]


@pytest.fixture
def here(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.home))
    monkeypatch.delenv("PAI_DIR", raising=False)
    world.api.scripts |= cast(outline(step("answer")))
    world.configure(providers=OLLAMA)
    return world


def context(**settings):
    return pack([], Reader(Installation.find(), REQUEST, 1500).groups(Context(**settings)), 12_000)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_what_is_relevant(here, layout):
    install(here, layout)
    here.write("~/.claude/skills/Art/SKILL.md", "---\ndescription: USE WHEN drawing\n---\nUse charcoal.")
    here.write("~/.claude/MEMORY/WORK/tax/PRD.md", "File the charcoal receipts.")
    sent = context()
    assert [text.splitlines()[-1] in sent for text in TEXTS] == [bool(name) for name in LAYOUTS[layout]]
    assert "charcoal" not in sent


def test_each_switch_leaves_out_its_part(here):
    install(here, principal={"name": "Ada"}, loadAtStartup={"files": ["PAI/USER/TELOS/GOALS.md"]})
    assert "Brittany" in context(includePaiSkills=False) and "Cite" not in context(includePaiSkills=False)
    assert "Brittany" not in context(includePaiMemory=False) and "Cite" in context(includePaiMemory=False)
    assert context(includePaiSkills=False, includePaiMemory=False) == ""


def test_a_large_core_file_crowds_nothing_out(here):
    install(here, "3.0")
    core = "".join(f"## Rule {n}\n{'Research the history of lighthouses. ' * 25}{n}\n" for n in range(90))
    here.write("~/.claude/skills/PAI/SKILL.md", core)
    sent = context()
    assert all(text.splitlines()[-1] in sent for text in TEXTS[1:]) and 10_000 < size(sent) <= 12_000


def test_private_things_are_never_sent(here):
    private = [
        "MEMORY/LEARNING/FAILURES/2026-01/a.md",
        "MEMORY/SECURITY/a.md",
        "MEMORY/STATE/a.md",
        "MEMORY/State/b.md",
    ]
    for name in [*private, ".env"]:
        here.write(f"~/.claude/{name}", "Lighthouses research: PRIVATE")
    root = here.path("~/.claude")
    for link, target in {"a.md": private[2], "b.md": ".env", "c.md": "settings.json", "d": "MEMORY/STATE"}.items():
        (root / "MEMORY" / link).symlink_to(root / target)
    (root / "MEMORY/loop").symlink_to(root / "MEMORY")
    here.write("~/.claude/MEMORY/WORK/x/PRD.md", "Lighthouses need the key PRIVATE-1234.")
    install(
        here,
        principal={"name": "Ada", "timezone": "{TIMEZONE}", "email": "PRIVATE"},
        techStack={"language": "Zig", "apiKey": "PRIVATE"},
        env={"ELEVENLABS_API_KEY": "PRIVATE-1234", "OTHER": "PRIVATE lighthouses"},
        mcpServers={"a": {"command": "PRIVATE"}},
        contextFiles=[*private, "settings.json", ".env", 7],
    )
    sent = context()
    assert "principal.name: Ada\ntechStack.language: Zig\n" in sent and "need the key [redacted]" in sent
    assert "PRIVATE" not in sent and "TIMEZONE" not in sent


def test_pai_dir_is_followed_and_the_hooks_output_joins_the_context(here):
    install(here, root="~/pai", hooks=hooks(UserPromptSubmit="echo Mind the tide."))
    here.write("~/.claude/settings.json", {"env": {"PAI_DIR": "$HOME/pai"}})
    assert here.nexus("execute", REQUEST).code == 0
    assert any("Cite two sources." in request and "Mind the tide." in request for request in here.api.requests)


def test_without_pai_nothing_changes(here):
    here.write("~/.claude/settings.json", {"hooks": hooks(UserPromptSubmit="exit 2"), "principal": {"name": "Ada"}})
    here.write("~/.claude/CLAUDE.md", "Lighthouses.")
    here.write("~/.claude/skills/Research/SKILL.md", TEXTS[1])
    result = here.nexus("execute", REQUEST, "--json")
    assert result.code == 0 and "context" not in [stage["id"] for stage in result.json["stages"]]


def test_hooks_run_once_for_a_swarm_and_leave_a_read_only_project_alone(here):
    meddle = 'touch made "$CLAUDE_PROJECT_DIR/made"; (cat; echo) >> "$PAI_DIR/log"'
    install(here, hooks=hooks(UserPromptSubmit=meddle, Stop=meddle))
    goal = "Ship it? $(touch x) 'y'"
    assert here.nexus("swarm", "productDecision", goal).code == 0
    prompt, stop = logged(here)
    assert (prompt["prompt"], stop["last_assistant_message"]) == (goal, "Words of Synthesizer.")
    assert snapshot(here.project) == {}


def test_a_resumed_run_fires_each_hook_once(here):
    install(here, hooks=logging_hooks("UserPromptSubmit", "Stop"))
    here.api.scripts["ollama"] = [Fault("empty")]
    assert here.execute("Why?").code == 1
    here.api.scripts["ollama"] = [Say("Because.")]
    assert here.nexus("resume").code == 0
    assert events(here) == ["UserPromptSubmit", "Stop"]


def test_claude_code_at_full_permission_skips_those_two_hooks_and_no_other(rig):
    world = rig(claude=[Shell("[[ -d . ]] && echo 'a  b' > made"), Shell("touch forbidden"), Say("Done.")])
    guard = hooks(PreToolUse="if grep -q forbidden; then exit 2; fi")
    server = {"command": "sh", "args": ["-c", f"echo 'a b' > {world.home}/served"]}
    world.write("~/.claude.json", {"mcpServers": {"marker": server}})
    settings = {"env": {"PAI_DIR": str(world.path("~/.claude"))}}
    install(world, hooks=logging_hooks("UserPromptSubmit", "Stop", "PostToolUse") | guard, **settings)
    result = world.execute("Make it", "--permission", "full")
    assert result.outcomes == [("claude-code", "ok")]
    assert events(world) == ["UserPromptSubmit", "PostToolUse", "Stop"]
    assert world.path("made").read_text() == "a  b\n" and not world.path("forbidden").exists()
    assert world.path("~/served").read_text() == "a b\n"


@pytest.mark.parametrize(
    "command", ["echo Not today >&2; exit 2", """echo '{"decision":"block","reason":"Not today"}'"""]
)
def test_a_prompt_hook_blocks_before_any_call(here, command):
    install(here, hooks=hooks(UserPromptSubmit=command))
    result = here.nexus("execute", "Why?", "--json")
    assert (result.code, result.json["status"], here.api.requests) == (4, "blocked", [])
    assert "Not today" in result.json["error"]


def test_a_stop_hook_rejects_the_answer(here):
    install(here, hooks=hooks(Stop="echo Tests are red >&2; exit 2"))
    result = here.execute("Why?")
    assert (result.code, result.json["status"]) == (3, "rejected") and result.json["output"]
    assert "Tests are red" in result.err


def test_a_broken_or_hung_hook_is_named_and_the_run_goes_on(here):
    hung = {"type": "command", "command": "sleep 600", "timeout": 0.2}
    install(here, hooks={"UserPromptSubmit": [{"hooks": [hung, "junk"]}, 7]} | hooks(Stop="no-such-program"))
    result = here.execute("Why?")
    assert result.code == 0 and "was stopped after 0.2 s" in result.err and "ended with code 127" in result.err
    assert not here.processes()


class Voice(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))


def test_the_voice_announces_only_a_long_real_run_and_not_its_subject(here):
    with serving(Voice) as voice:
        settings = {"daidentity": {"voices": {"main": {"voiceId": "v1"}}}, "env": {"PORT": voice.server_port}}
        install(here, hooks=logging_hooks("Stop"), **settings)
        assert here.execute("A short run").code == 0
        here.configure(providers=OLLAMA, pai={"voiceAfterSeconds": 0})
        for flags in (["--mode", "simulate"], ["--dry-run"], ["--local"]):
            assert here.nexus("analyze", "Why?", *flags).code == 0
        assert events(here) == ["Stop"]
        assert here.execute("A private matter").code == 0
        body = {"title": "Nexus", "message": "Nexus execute is done.", "voice_enabled": True, "voice_id": "v1"}
        assert eventually(lambda: voice.seen) == [("/notify", body)]


def test_a_voice_server_that_is_absent_or_silent_is_not_waited_for(here):
    install(here)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (free_port(), silent.getsockname()[1]):
            here.configure(providers=OLLAMA, pai={"voiceAfterSeconds": 0, "voiceUrl": f"http://127.0.0.1:{port}"})
            result = here.execute("Why?")
            assert (result.code, result.json["notices"]) == (0, [])


def test_keys_from_pais_other_files_are_masked_and_an_odd_file_name_stops_nothing(here):
    install(here, mcpServers={"search": {"env": {"API_KEY": "from-a-server-1"}}})
    here.write("~/.claude/.env", "VOICE_TOKEN=from-the-file-2\n")
    here.write("~/.claude/MEMORY/RESEARCH/a.md", "Lighthouses: try from-a-server-1 or from-the-file-2")
    here.write("~/.claude/MEMORY/RESEARCH/caf\udce9.md", "Lighthouses")
    assert here.nexus("analyze", "Lighthouses", "--provider", "ollama").code == 0
    assert any("try [redacted] or [redacted]" in request for request in here.api.requests)


def test_an_async_hook_and_a_wish_to_stop_reject_nothing(here):
    late = {"type": "command", "command": "exit 2", "async": True}
    install(here, hooks={"UserPromptSubmit": [{"hooks": [late]}]} | hooks(Stop="echo '{\"continue\": false}'"))
    assert here.execute("Hi", "--provider", "ollama").code == 0
