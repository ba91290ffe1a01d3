"""Dialectics, and the catalog of teams, roles and skills."""

import itertools
import threading

import pytest

from tests.rig.models import by_role, cast, role_of
from tests.rig.steps import Fault, Say
from tests.test_cli import on_terminal

SIMPLE = ("--mode", "simple", "--json")
CORE = ["User Advocate", "Pragmatist", "Contrarian"]
FIXED = {
    "technicalArchitecture": ["Architect", "Pragmatist", "User Advocate", "Ops", "Contrarian"],
    "productDecision": ["User Advocate", "Architect", "Pragmatist", "Analyst", "Contrarian"],
    "crisisResponse": ["Pragmatist", "User Advocate", "Brand Guardian", "Ethicist", "Ops"],
    "landingPageCRO": ["CRO Expert", "Copywriter", "User Advocate", "Analyst"],
    "productLaunch": ["Launch Strategist", "Copywriter", "Growth Hacker"],
    "emailCampaign": ["Email Marketer", "Copywriter", "CRO Expert"],
}


def local(world, *argv, **roles):
    world.api.scripts = cast(**roles)
    return world.nexus(*argv, "--local", *SIMPLE)


def test_views_are_blind_side_by_side_and_spread_and_the_synthesizer_reads_them_unnamed(rig):
    all_here = threading.Barrier(3, timeout=30)

    def view(request):
        all_here.wait()
        return Say(f"Words of {role_of(request)}.")

    world = rig(**cast(User_Advocate=[view], Pragmatist=[view], Contrarian=[view]))
    run = world.nexus("analyze", "THE-TOPIC", *SIMPLE).json
    *views, decision = world.api.requests
    assert run["output"] == "Words of Synthesizer." and len(views) == 3
    assert {request.provider for request in views} == {"claude", "codex"}
    assert all("THE-TOPIC" in request and "Words of" not in request for request in views)
    (prompt,) = [text for text in decision.strings if "THE-TOPIC" in text]
    assert all(f"Words of {role}." in prompt for role in CORE)
    assert "codex" not in prompt.lower() and "claude" not in prompt.lower()
    assert "Remaining dissent" in decision
    assert sum(len(request.text) for request in world.api.requests) <= 50_000


def test_in_full_mode_the_composer_adds_a_specialist_who_may_read(rig):
    added = [{"role": "security engineer", "focus": "THE-FOCUS", "reads_project": True}]
    world = rig(**cast({"about_this_project": False, "specialists": added}))
    world.configure(providers={"fallback": []}, evaluation={"enabled": False})
    assert world.nexus("analyze", "Store tokens in cookies?").code == 0
    (specialist,) = by_role(world, "Security Engineer")
    assert "THE-FOCUS" in specialist and "Blind spot" in specialist and specialist.body["tools"]
    assert not by_role(world, "Contrarian")[0].body.get("tools")


def test_a_second_round_adds_rebuttals(world):
    assert len(local(world, "analyze", "Topic", "--rounds", "2").json["stages"]) == 7
    first, second = by_role(world, "Contrarian")
    assert "Words of Pragmatist." in second and "Words of" not in first
    assert by_role(world, "Synthesizer")[0].text.count("Words of") == 6


@pytest.mark.parametrize("rounds", ["1", "2"])
def test_a_lost_view_is_named_and_too_many_fail_the_run(world, rounds):
    result = local(world, "analyze", "Topic", "--rounds", rounds, Contrarian=[Fault("empty")])
    assert result.code == 0 and "Contrarian" in result.json["output"].partition("Not heard")[2]
    result = local(
        world, "analyze", "Topic", "--rounds", rounds, Contrarian=[Fault("empty")], Pragmatist=[Fault("empty")]
    )
    assert (result.code, result.json["output"]) == (1, "") and "Only 1 of 3 views" in result.err


def test_a_swarm_completes_without_claude_and_fails_without_anyone(rig):
    world = rig(**cast() | {"claude": [Fault("quota")]})
    run = world.nexus("swarm", "technical-architecture", "Split the monolith?", *SIMPLE).json
    assert [(stage["status"], stage["provider"]) for stage in run["stages"]] == [("ok", "codex")] * 6
    world.api.scripts["codex"] = [Fault("quota")]
    world.env["OLLAMA_HOST"] = "127.0.0.1:1"
    result = world.nexus("swarm", "TECHNICALARCHITECTURE", "Split the monolith?", *SIMPLE)
    assert result.code == 1 and "earliest reset" in result.err


def test_max_parallel_is_kept(world):
    world.write(".nexus.json", {"execution": {"maxParallel": 1}})
    local(world, "analyze", "Topic", delay=0.3)
    times = [request.at for request in world.api.requests]
    assert len(times) == 4 and all(later - earlier >= 0.3 for earlier, later in itertools.pairwise(times))


def test_a_swarm_that_would_pass_max_calls_never_starts(world):
    result = local(world, "swarm", "productDecision", "Goal", "--max-calls", "5")
    assert result.code == 2 and "6 calls" in result.err and not world.api.requests


def test_the_catalog_is_whole_and_every_team_runs_in_a_simulation(world):
    listing = world.nexus("swarm", "--list", "--json").json
    teams = {team["name"]: team["roles"] for team in listing["teams"]}
    assert (len(teams), len(listing["skills"]), listing["problems"]) == (19, 23, []) and len(listing["roles"]) >= 24
    assert {name: teams[name] for name in FIXED} == FIXED
    assert {team["name"] for team in listing["teams"] if team["readsProject"]} == {
        "codeReview",
        "securityAudit",
        "debugging",
    }
    for name in teams:
        assert world.nexus("swarm", name, "Goal", "--mode", "simulate").out.startswith("[simulated]")


def test_a_role_loads_only_the_skills_that_fit_the_goal_and_the_budget(world):
    world.write(".nexus/teams/solo.yaml", "roles: [CRO Expert]")

    def skills(goal):
        local(world, "swarm", "solo", goal)
        return [
            text.partition('"')[0]
            for string in by_role(world, "CRO Expert")[-1].strings
            for text in string.split('<skill name="')[1:]
        ]

    assert skills("Our exit popups annoy people")[0] == "popup-cro"
    assert skills("Zebras") == []
    world.write(
        "~/.agents/skills/popups/SKILL.md",
        "---\nname: popups\ndescription: Popups\n---\n## One\nShort\n## Two\n" + "long " * 9000,
    )
    assert skills("Our exit popups annoy people")[0] == "popups" and "long long" not in by_role(world, "CRO Expert")[-1]
    world.write(".nexus.json", {"context": {"maxTokens": 0}})
    assert skills("Our exit popups annoy people") == []


def test_the_project_overrides_the_user_who_overrides_what_is_shipped(world):
    world.write("~/.config/nexus/roles/contrarian.md", "USERS-CONTRARIAN")
    world.write("~/.config/nexus/roles/pragmatist.md", "USERS-PRAGMATIST")
    world.write(
        ".nexus/roles/mine.MD", "\ufeff\r\n---\r\nName: Pragmatist\r\ncolor: red\r\n---\r\nPROJECTS {{ 7 * 7 }}\r\n"
    )
    local(world, "analyze", "Topic")
    assert (
        "USERS-CONTRARIAN" in by_role(world, "Contrarian")[0]
        and "PROJECTS {{ 7 * 7 }}" in by_role(world, "Pragmatist")[0]
    )


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"teams/mine.yaml": "name: mine\nroles: [Ops\ndescription: x: y"}, "mine.yaml, line 3"),
        (
            {"teams/mine.yaml": "name: mine\nrolls: [Ops]"},
            'mine.yaml, line 2: unknown key "rolls". Did you mean "roles"',
        ),
        ({"teams/mine.yaml": "name: mine\nroles: []"}, "mine.yaml, line 2"),
        (
            {"teams/mine.yaml": "roles:\n- Ops\n- Architekt"},
            'mine.yaml, line 3: There is no role "Architekt". Did you mean "Architect"',
        ),
        (
            {"teams/mine.yaml": "roles: [odd]", "roles/odd.md": "---\nname: Odd\nskills: a: b\n---\nText"},
            "odd.md, line 3",
        ),
        ({"teams/mine.yaml": "roles: [odd]", "roles/odd.md": "---\nname: Odd\nText"}, "never closed"),
    ],
)
def test_a_broken_file_names_its_line_and_breaks_no_other(world, files, words):
    for name, content in files.items():
        world.write(f".nexus/{name}", content)
    result = world.nexus("swarm", "mine", "Goal", "--mode", "simulate")
    assert result.code == 2 and words in result.err
    assert words in world.nexus("swarm", "--list").err
    assert world.nexus("swarm", "productLaunch", "Goal", "--mode", "simulate").code == 0


def test_a_role_that_links_outside_the_project_is_not_sent(world):
    world.path(".nexus/roles").mkdir(parents=True)
    world.path(".nexus/roles/contrarian.md").symlink_to(world.write("~/private.md", "OUTSIDE"))
    assert local(world, "analyze", "Topic").code == 2 and not world.api.requests


def test_an_unknown_team_names_the_nearest(world):
    result = world.nexus("swarm", "productDecison", "Goal")
    assert result.code == 2 and 'Did you mean "productDecision"' in result.err


def test_the_page_and_the_markdown_hold_every_view_and_the_page_runs_nothing(world):
    hostile = [Say("<script>alert(1)</script> ![x](http://x.example/a.png) [y](javascript:alert(1)) **bold**")]
    for name in ("out.html", "out.md"):
        local(world, "analyze", "<img src=x> topic", "--output", name, Contrarian=hostile)
        assert all(f"Words of {role}." in world.path(name).read_text() for role in ("Synthesizer", "Pragmatist"))
    page = world.path("out.html").read_text()
    assert "<strong>bold</strong>" in page and "&lt;script&gt;" in page and page.count("<rect") == 4
    assert not any(markup in page for markup in ("<script", "<img", 'href="javascript'))


def test_a_terminal_shows_the_tree_of_stages(world):
    world.api.scripts = cast(delay=0.5)
    code, screen = on_terminal(world, "analyze", "Topic", "--local", "--mode", "simple")
    assert code == 0 and "Contrarian  ollama" in screen and "tokens" in screen and "  Synthesizer" in screen
