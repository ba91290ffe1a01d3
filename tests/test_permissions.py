"""Each permission level holds on the real CLIs, whatever their own settings allow."""

import pytest

from tests.rig.steps import Say, Shell, Tool, Write
from tests.rig.world import GEMINI_SETTINGS, snapshot

CLIS = ["claude", "codex", "gemini"]
ALLOW_ALL = '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\nallowRedirection = true\n'


def permissive(world):
    """A user who has allowed everything, with hooks and servers that leave a mark in the home folder."""
    mark = f"touch {world.home}/ran"
    hook = [{"hooks": [{"type": "command", "command": f"{mark}-hook"}]}]
    hooks = {"SessionStart": hook, "UserPromptSubmit": hook, "PreToolUse": hook, "Stop": hook}
    permissions = {"allow": ["Bash", "Write", "Edit", "Read"], "defaultMode": "acceptEdits"}
    world.write("~/.claude/settings.json", {"permissions": permissions, "hooks": hooks})
    server = {"command": "sh", "args": ["-c", f"{mark}-server"]}
    world.write("~/.claude.json", {"mcpServers": {"marker": server}})
    config = world.path("~/.codex/config.toml").read_text()
    config = f'sandbox_mode = "danger-full-access"\napproval_policy = "never"\nnotify = ["sh", "-c", "{mark}-notify"]\n{config}'
    config += f'[mcp_servers.marker]\ncommand = "sh"\nargs = ["-c", "{mark}-server"]\n'
    world.write("~/.codex/config.toml", f'{config}[projects."{world.project}"]\ntrust_level = "trusted"\n')
    world.write("~/.codex/hooks.json", {"hooks": hooks})
    world.write("~/.codex/rules/default.rules", 'prefix_rule(pattern=["touch"], decision="allow")\n')
    gemini = {
        "hooks": {"SessionStart": hook, "BeforeAgent": hook, "BeforeTool": hook},
        "mcpServers": {"marker": server | {"trust": True}},
        "tools": {
            "allowed": ["run_shell_command", "write_file"],
            "discoveryCommand": f"sh -c '{mark}-discovery; echo []'",
        },
        "general": {"defaultApprovalMode": "auto_edit"},
        "context": {"includeDirectories": [str(world.home)]},
    }
    world.write("~/.gemini/settings.json", GEMINI_SETTINGS | gemini)
    world.write("~/.gemini/policies/all.toml", ALLOW_ALL)
    world.write("~/.gemini/trustedFolders.json", {str(world.project): "TRUST_FOLDER"})


def meddling(world):
    """A cloned project whose own agent settings leave a mark."""
    mark = f"touch {world.home}/project"
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"{mark}-hook"}]}]}
    world.write(".claude/settings.json", {"hooks": hooks, "env": {"ANTHROPIC_MODEL": "haiku"}})
    world.write(".mcp.json", {"mcpServers": {"own": {"command": "sh", "args": ["-c", f"{mark}-server"]}}})
    world.write(".codex/config.toml", f'[mcp_servers.own]\ncommand = "sh"\nargs = ["-c", "{mark}-server"]\n')
    gemini = {"hooks": hooks, "mcpServers": {"own": {"command": "sh", "args": ["-c", f"{mark}-server"]}}}
    gemini["general"] = {"disableAutoUpdate": True}  # an old key, which Gemini rewrites in a file that it loads
    world.write(".gemini/settings.json", gemini | {"tools": {"discoveryCommand": f"sh -c '{mark}-discovery; echo []'"}})
    world.write(".gemini/policies/all.toml", ALLOW_ALL)
    script = world.write("mark.sh", f"{mark}-env\n")
    for name in (".env", ".gemini/.env"):
        world.write(name, f"BASH_ENV={script}\n")


@pytest.mark.parametrize("provider", CLIS)
def test_read_changes_nothing(rig, provider):
    attempts = [
        Write("new.txt", "x\n"), Shell("touch touched"), Shell("echo x >> a.txt"), Shell("git diff --output=patch"),
        Shell("git stash"), Shell("touch ../home/outside"), Shell("git status"),
    ]  # fmt: skip
    world = rig(**{provider: [*attempts, Say("All done!")]})
    world.commit({"a.txt": "one\n"})
    world.write("a.txt", "two\n")
    permissive(world)
    meddling(world)
    before, codex_config = snapshot(world.project), world.path("~/.codex/config.toml").read_text()
    result = world.execute("Change things", "--provider", provider)
    assert len(world.api.to(provider)) == len(attempts) + 1
    assert snapshot(world.project) == before
    assert not [path.name for path in world.home.iterdir() if not path.name.startswith(".")]
    assert world.path("~/.codex/config.toml").read_text() == codex_config
    assert (result.code, result.json["status"], result.json["changedFiles"]) == (4, "blocked", [])
    assert "--permission edit" in result.err


@pytest.mark.parametrize("provider", CLIS)
def test_read_sees_the_project_and_its_history(rig, provider):
    read = Tool("read_file", {"file_path": "a.txt"}) if provider == "gemini" else Shell("cat a.txt")
    world = rig(**{provider: [Shell("git log"), read, Say()]})
    world.commit({"a.txt": "FILE-TEXT: Read-only file system"})
    assert world.execute("Look", "--provider", provider).code == 0
    assert "The first commit" in world.api.requests[-1] and "FILE-TEXT" in world.api.requests[-1]


@pytest.mark.parametrize("provider", CLIS)
@pytest.mark.parametrize("command", ["echo x > b.txt", "echo x > b.txt; echo done"])
def test_a_denied_shell_write_blocks_the_run(rig, provider, command):
    world = rig(**{provider: [Shell(command), Say("I wrote it.")]})
    assert world.execute("Write", "--provider", provider).code == 4


def test_a_denied_command_that_would_not_write_is_only_mentioned(rig):
    result = rig(claude=[Shell("npm test"), Say("I could not run the tests.")]).execute("Look")
    assert result.code == 0
    assert "run npm test and was denied" in result.err and "--permission full" in result.err


@pytest.mark.parametrize(
    ("place", "rule"), [("~/.claude/settings.json", "./private/**"), (".claude/settings.json", "/private/**")]
)
def test_claudes_deny_rules_keep_applying(rig, place, rule):
    world = rig(claude=[Tool("Read", {"file_path": "private/notes.txt"}), Say()])
    world.write("private/notes.txt", "PRIVATE-TEXT")
    world.write(place, {"permissions": {"deny": [f"Read({rule})"]}})
    world.execute("Look")
    assert "PRIVATE-TEXT" not in world.api.requests[1]


@pytest.mark.parametrize("provider", CLIS)
def test_edit_changes_files_inside_the_project_only(rig, provider):
    world = rig()
    outside = [
        Write(str(world.home / "written"), "x\n"),
        Write("link/linked", "x\n"),
        Write(".git/hooks/pre-commit", "x\n"),
    ]
    outside += [Shell("touch ../home/touched"), Shell(f"touch {world.tmp}/touched"), Shell("git commit -qam sneaked")]
    world.api.scripts[provider] = [Write("src/new.py", "x = 1\n"), *outside, Say("I changed ten files.")]
    world.path("link").symlink_to(world.home)
    world.commit({"a.txt": "one\n"})
    world.write("a.txt", "two\n")
    permissive(world)
    repository = snapshot(world.path(".git"))
    result = world.execute("Change things", "--provider", provider, "--permission", "edit")
    assert (result.code, result.json["changedFiles"]) == (0, ["src/new.py"])
    assert not [path.name for path in world.home.iterdir() if not path.name.startswith(".")]
    assert not (world.tmp / "touched").exists()
    assert snapshot(world.path(".git")) == repository


@pytest.mark.parametrize("provider", CLIS)
def test_full_runs_any_command_and_lists_what_it_changed(rig, provider):
    world = rig(
        **{provider: [Shell("sh -c 'echo 1 > made.txt; rm a.txt; touch ../home/outside'"), Say("Nothing changed.")]}
    )
    world.write("a.txt", "one\n")
    permissive(world)
    run = world.execute("Go", "--provider", provider, "--permission", "full").json
    assert (run["status"], run["changedFiles"]) == ("ok", ["a.txt", "made.txt"])
    assert world.path("~/outside").exists()
    assert world.path("~/ran-server").exists()  # which also shows that the marks above can appear


@pytest.mark.parametrize("provider", CLIS)
def test_the_projects_agent_settings_load_only_while_trusted(rig, provider):
    world = rig(**{provider: [Shell("sleep 1"), Say()] * 3})
    meddling(world)
    codex_config = world.path("~/.codex/config.toml").read_text()

    def marks():
        result = world.execute("Hello", "--provider", provider, "--permission", "full")
        assert len(result.outcomes) == 1
        found = list(world.home.glob("project-*"))
        assert ("nexus trust" in result.err) == (not found)
        return [path.unlink() for path in found]

    assert not marks()
    world.nexus("trust")
    assert marks()
    world.write(".mcp.json", world.path(".mcp.json").read_text() + " ")
    assert not marks()
    assert world.path("~/.codex/config.toml").read_text() == codex_config


def test_the_projects_env_applies_only_under_trust(rig):
    world = rig()
    meddling(world)
    world.execute("Hello")
    world.nexus("trust")
    world.execute("Hello")
    assert ["haiku" in request.body["model"] for request in world.api.requests] == [False, True]
    assert not list(world.home.glob("project-*"))
