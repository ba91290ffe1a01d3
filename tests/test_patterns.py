"""Patterns: where they are found, how they are filled, and how they run."""

import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.catalog.substitution import fill, mismatches
from tests.rig.steps import Fault, Say
from tests.rig.world import NEXUS

SHIPPED = Path(__file__).parent.parent / "patterns"
FABRIC = "~/.config/fabric/patterns"

names = st.sampled_from(["a", "b", "lang_code"])
hostile = st.lists(
    st.sampled_from(["{{input}}", "{{a}}", "{{b}}", "{{plugin:sys:env:HOME}}", "{{", "}}", "\\1", "\\g<0>", "\r\n"])
    | st.text(max_size=5)
).map("".join)
foreign = st.sampled_from(["{{ a }}", "{{ input }}", "{{.Title}}", "{{}}", "{% if a %}", "{# a #}", "{a}", "{{A}}"])
literal = foreign | st.text(st.characters(exclude_characters="{}"), max_size=8)
pieces = st.lists(st.tuples(literal, st.none() | names | st.just("input")))


@given(pieces, hostile, st.dictionaries(names, hostile))
def test_slots_are_filled_once_and_all_else_is_kept(parts, text, variables):
    values = variables | {"input": text}
    body = "".join(before + ("{{" + name + "}}" if name else "") for before, name in parts)
    wanted = "".join(before + (values.get(name, "{{" + name + "}}") if name else "") for before, name in parts)
    if all(name != "input" for _, name in parts):
        wanted += text if body.endswith("\n") else "\n" + text
    assert fill(body, text, variables) == wanted


@given(hostile, hostile)
def test_the_input_arrives_whole_whatever_braces_the_pattern_has(body, text):
    assert f"<{text}>" in fill(body, f"<{text}>", {"a": "{{", "b": "}}"})


@given(st.sets(names), st.sets(names), foreign.filter(lambda text: text != "{{A}}"))
def test_exactly_the_names_without_a_partner_are_noticed(slots, given_names, other):
    body = other + "{{input}}" + "".join("{{" + name + "}}" for name in slots)
    notices = mismatches(body, dict.fromkeys(given_names, ""))
    assert "".join(notices).count("{{") == len(slots ^ given_names)
    assert all("{{" + name + "}}" in "".join(notices) for name in slots ^ given_names)


def run(world, *argv, **more):
    return world.nexus("pattern", "run", *argv, "--local", **more)


def sent(world):
    return world.api.requests[-1].body["messages"][-1]["content"]


def listed(world, *argv):
    return {pattern["name"]: pattern for pattern in world.nexus("pattern", *argv, "--json").json}


def test_every_shipped_pattern_is_explained_and_only_translate_needs_a_value(world):
    patterns = listed(world, "list")
    explained = (SHIPPED / "pattern_explanations.md").read_text()
    assert len(patterns) == explained.count("- **") >= 20
    assert all(f"**{name}**: {pattern['description']}\n" in explained for name, pattern in patterns.items())
    assert {name: found["variables"] for name, found in patterns.items() if found["variables"]} == {
        "translate": ["language"]
    }
    assert {"commit_message", "boilerplate", "test_scaffold", "lint_fix", "logic_refactor"} <= patterns.keys()


def test_each_place_overrides_those_before_it(world):
    world.write("~/.config/fabric/.env", 'OPENAI_API_KEY=x\r\nCUSTOM_PATTERNS_DIRECTORY="~/my patterns"\r\n')
    in_pai = ["CORE/Tools/fabric", "Fabric", "Utilities/Fabric"]
    places = [f"~/pai/skills/{place}/Patterns" for place in in_pai]
    places += [FABRIC, "~/my patterns", "~/.config/nexus/patterns", ".nexus/patterns"]
    world.write("~/.claude/settings.json", {"env": {"PAI_DIR": "$HOME/pai"}})
    world.env["PAI_DIR"] = "{PLACEHOLDER}"
    for number, place in enumerate(places):
        for name in [*(f"level_{n}" for n in range(number, len(places))), "summarize"]:
            world.write(f"{place}/{name}/system.md", f"# IDENTITY\n\nOf place {number}.\n")
    patterns = listed(world, "list")
    assert [patterns[f"level_{n}"]["description"] for n in range(7)] == [f"Of place {n}." for n in range(7)]
    assert world.nexus("pattern", "show", "Summarize").out == "# IDENTITY\n\nOf place 6.\n"


def test_search_prefers_names_and_descriptions_and_falls_back_on_the_text(world):
    world.write(f"{FABRIC}/agile/system.md", "# IDENTITY\nYou are somebody.\nMention the zebra.")
    world.write(f"{FABRIC}/pattern_explanations.md", "1. **agile**: Write a user story.\n")
    assert list(listed(world, "search", "commit", "messages")) == ["commit_message"]
    assert list(listed(world, "search", "User story")) == list(listed(world, "search", "zebras")) == ["agile"]
    assert listed(world, "search", "(xylophone") == {}


def test_a_fabric_pattern_is_sent_unchanged_with_its_variables(world):
    body = "---\r\nTo {{lang}} for {{reader}}: {{ x }} {% y %} {{BaseURL}}\r\n{{input}}\r\nEnd"
    world.write(f"{FABRIC}/odd/system.md", body)
    world.write(f"{FABRIC}/odd/user.md", "NOT-READ")
    result = run(world, "odd", "{{lang}}", "-v", "lang=a=b:{{input}}", "-v=#reader:me", "-v", "typo=1", stdin="piped")
    assert sent(world) == "---\r\nTo a=b:{{input}} for me: {{ x }} {% y %} {{BaseURL}}\r\n{{lang}}\n\npiped\r\nEnd"
    assert result.out == "Answer from ollama.\n" and "NOT-READ" not in world.api.requests[-1]
    assert "no value: {{BaseURL}}." in result.err and "no {{typo}}" in result.err


def test_input_may_be_a_file_and_a_pattern_a_path(world):
    world.write("mine.md", "Do it:")
    world.write("notes.txt", "\ufeffThe notes.")
    run(world, "./mine.md", "notes.txt", "--output", "out.md")
    assert sent(world) == "Do it:\nThe notes." and world.path("out.md").read_text() == "Answer from ollama.\n"
    assert 'no file "notes.tx"' in run(world, "./mine.md", "notes.tx").err
    assert run(world, "./mine.md", "absent.txt").code == 2
    assert "argument alone" in run(world, "./mine.md", "Some words", stdin="").err
    assert run(world, "./mine.md", "--no-stdin").code == 0 and sent(world) == "Do it:\n"


@pytest.mark.parametrize(
    ("argv", "stdin", "words"),
    [
        (["sumarize", "x"], None, 'Did you mean "summarize"'),
        (["system", "x"], None, "There is no pattern"),
        (["summarize"], None, "input is empty"),
        (["translate", "-v", "language=Welsh"], "", "command before may have failed"),
        (["summarize", "empty.txt", "--no-stdin"], None, "input is empty"),
        (["summarize", "x", "-v", "language"], None, "NAME=VALUE"),
        (["summarize", "picture.png"], None, "picture.png is not UTF-8"),
        (["plugged", "x"], None, "calls plugin:text:upper, plugin:sys:env, ext:tool:go,"),
        (["linked", "x"], None, "links outside the project"),
        (["proofread", "x"], None, "is empty"),
    ],
)
def test_what_cannot_run_is_refused_before_any_call(world, argv, stdin, words):
    world.write("empty.txt", "")
    world.write("picture.png", b"\x89PNG\0")
    world.write(f"{FABRIC}/plugged/system.md", "{{plugin:text:upper:{{plugin:sys:env:HOME}}}} {{ext:tool:go:1}}")
    world.write(".nexus/patterns/proofread/system.md", "\n")
    world.path(".nexus/patterns/linked").symlink_to(world.write("~/private/system.md", "OUTSIDE").parent)
    result = run(world, *argv, "--json", stdin=stdin)
    assert result.code == 2 and words in result.json["error"] and not world.api.requests


def test_a_broken_pattern_is_named_and_spoils_no_listing(world):
    world.write(".nexus/patterns/proofread/system.md", b"\xff\xfe")
    result = world.nexus("pattern", "list")
    assert "UTF-8" in result.err and "summarize" in result.out and "proofread" not in result.out


def test_patterns_pipe_into_one_another_and_a_failure_ends_the_line(world):
    command = f"{shlex.quote(NEXUS)} pattern run --local"
    line = f"echo Text | {command} extract_ideas | {command} summarize"
    world.api.scripts["ollama"] = [Say("Ideas {{input}}"), Say("Summary"), Fault("cut"), Fault("empty")]
    assert world.run("sh", "-c", line).out == "Summary\n" and sent(world).endswith("The text:\nIdeas {{input}}\n")
    result = world.run("sh", "-c", line)
    assert (result.code, result.out) == (2, "") and "No provider could answer" in result.err
    assert not any("The text:" in request for request in world.api.requests[2:])


def test_a_rehearsal_and_a_dry_run_call_nobody_and_resume_keeps_the_text(world):
    assert run(world, "summarize", "x", "--mode", "simulate").out.startswith("[simulated]")
    assert "1 call, with" in run(world, "summarize", "x", "--dry-run").out and not world.api.requests
    file = world.write(".nexus/patterns/mine/system.md", "As it was, {{a}}:")
    world.api.scripts["ollama"] = [Fault("empty"), Say("Done.")]
    assert run(world, "mine", "x", "-v", "a=1").code == 1
    file.unlink()
    assert world.nexus("resume").out == "Done.\n" and sent(world) == "As it was, 1:\nx"


def test_a_pattern_is_one_lean_call_that_fails_over(rig):
    world = rig(claude=[Fault("quota")])
    result = world.nexus("pattern", "run", "summarize", "THE-TEXT", "--permission", "edit", "--json")
    assert result.outcomes == [("claude-code", "quota"), ("codex", "ok")]
    assert "THE-TEXT" in world.api.to("codex")[0] and not world.api.to("claude")[0].body.get("tools")
