"""Full mode's end: verification, judges and the revision."""

import sys
import threading

import pytest

from nexus.evaluation.rubric import WEIGHTS
from tests.rig.models import is_composer, outline, step
from tests.rig.steps import Fault, Say, Shell, Write


def is_judge(request):
    return bool(request.schema) and "correctness" in request.schema["properties"]


def is_revision(request):
    return "you are to revise it" in request


def verdict(score):
    return Say(
        value={
            "defects": [{"quote": "answer", "problem": "THE-DEFECT"}],
            "justification": "So.",
            **dict.fromkeys(WEIGHTS, score),
        }
    )


def scripted(rig, judge, plan=None, author=None, reviser=None, critic=lambda _: Say()):
    author, reviser = author or [Say("First answer.")], reviser or [Say("Second answer.")]

    def model(request):
        if is_composer(request):
            return Say(value=plan or outline(step("answer")))
        if request.schema:
            return judge(request) if is_judge(request) else critic(request)
        script = reviser if is_revision(request) else author
        return script.pop(0) if len(script) > 1 else script[0]

    return rig(claude=[model], codex=[model])


def test_a_sound_answer_is_scored_by_another_provider_and_left_alone(rig):
    world = scripted(rig, lambda _: verdict(6))
    result = world.nexus("execute", "Why?", "--json")
    assert (result.code, result.json["output"], result.json["evaluation"]["score"]) == (0, "First answer.", 6)
    assert [(request.provider, is_judge(request)) for request in world.api.requests] == [("claude", False)] * 2 + [
        ("codex", True)
    ]
    assert "uncalibrated" in result.err and "correctness" in result.err.lower()


@pytest.mark.parametrize(
    ("second", "kept", "provider", "score"), [(7, "Second answer.", "codex", 7), (2, "First answer.", "claude-code", 3)]
)
def test_a_low_score_gets_one_revision_elsewhere_and_the_better_answer_is_kept(rig, second, kept, provider, score):
    world = scripted(rig, lambda request: verdict(3 if "First answer." in request else second))
    result = world.nexus("execute", "Why?", "--json")
    assert (result.code, result.json["output"], result.json["provider"]) == (0, kept, provider)
    assert result.json["evaluation"]["score"] == score
    (revision,) = filter(is_revision, world.api.requests)
    assert revision.provider == "codex" and "THE-DEFECT" in revision and "First answer." in revision


def test_revision_can_be_turned_off_and_never_passes_max_calls(rig):
    world = scripted(rig, lambda _: verdict(2))
    assert "no call is left" in world.nexus("execute", "Why?", "--max-calls", "3").err
    world.configure(evaluation={"maxRevisions": 0})
    assert world.nexus("execute", "Why?").out == "First answer.\n"
    assert len(world.api.requests) == 6


@pytest.mark.parametrize("mode", ["full", "simple"])
def test_a_missed_or_unscored_minimum_exits_3_with_the_answer(rig, mode):
    world = scripted(rig, lambda _: verdict(6), reviser=[Say("First answer.")])
    assert world.nexus("execute", "Why?", "--mode", mode, "--min-score", "6").code == 0
    result = world.nexus("execute", "Why?", "--mode", mode, "--min-score", "7", "--json")
    assert (result.code, result.json["status"], result.json["output"]) == (3, "rejected", "First answer.")
    world = scripted(rig, lambda _: Fault("quota"))
    result = world.nexus("execute", "Why?", "--mode", mode, "--min-score", "1")
    assert (result.code, result.out) == (3, "First answer.\n")


def test_a_judges_failure_neither_loses_nor_delays_the_answer(rig):
    result = scripted(rig, lambda _: Fault("quota")).nexus("execute", "Why?", "--wait", "--json")
    assert (result.code, result.json["output"], result.json["evaluation"]["score"]) == (0, "First answer.", None)


@pytest.mark.parametrize("mends", [True, False])
def test_an_edit_breaks_a_test_and_the_revision_gets_the_failure(rig, mends):
    both_here = threading.Barrier(2, timeout=30)
    world = scripted(
        rig,
        judge=lambda _: (both_here.wait(), verdict(7))[1],
        critic=lambda _: (both_here.wait(), Say())[1],
        plan=outline(step("implement", tools="edit"), kind="change", permission="edit"),
        author=[Shell("rm calc.py"), Write("calc.py", "def double(x):\n    return x * 3\n"), Say("Done.")],
        reviser=[
            *[Shell("rm calc.py"), Write("calc.py", "def double(x):\n    return x * 2\n")] * mends,
            Say("Mended."),
        ],
    )
    test = "from calc import double\n\n\ndef test_double():\n    assert double(2) == 4\n"
    world.commit(
        {
            "calc.py": "def double(x):\n    return x + x\n",
            "test_calc.py": test,
            "pytest.ini": "",
            ".gitignore": ".*_cache\n__pycache__\n",
        }
    )
    world.configure(verification={"commands": [f"{sys.executable} -B -m pytest -q"]})
    result = world.nexus("execute", "Use multiplication", "--permission", "edit", "--json")
    assert any("assert 6 == 4" in request for request in filter(is_revision, world.api.requests)), result.err
    assert (result.code, result.json["verification"]["verdict"]) == ((0, "passed") if mends else (3, "failed"))
    assert (
        result.json["changedFiles"] == ["calc.py"]
        and ("x * 2" if mends else "x * 3") in world.path("calc.py").read_text()
    )
    assert world.nexus("undo").code == 0 and "x + x" in world.path("calc.py").read_text()


EDIT = outline(step("implement", tools="edit"), kind="change", permission="edit")


@pytest.mark.parametrize(
    ("reviser", "code", "found"),
    [
        ([Shell("rm good"), Fault("quota")], 3, "failed"),
        ([Shell("cat good"), Say("Second answer.")], 0, "passed"),
    ],
)
def test_a_revision_that_fails_or_only_looks_keeps_the_answer_and_the_checks_tell_the_truth(rig, reviser, code, found):
    world = scripted(
        rig,
        lambda request: verdict(4 if "First answer." in request else 1),
        EDIT,
        [Write("a.txt", "a\n"), Say("First answer.")],
        list(reviser),
    )
    world.commit({"Makefile": "test:\n\ttest -e good\n", "good": ""})
    result = world.nexus("execute", "Add a.txt", "--permission", "edit", "--json")
    assert (result.code, result.json["output"], result.json["verification"]["verdict"]) == (
        code,
        "First answer.",
        found,
    )


def test_deleting_a_test_does_not_verify_an_edit(rig):
    world = scripted(rig, lambda _: verdict(6), EDIT, [Shell("rm test_a.py"), Say()])
    world.commit({"test_a.py": "assert False\n"})
    world.configure(verification={"commands": ["true"]})
    assert (
        world.nexus("execute", "Fix it", "--permission", "edit", "--json").json["verification"]["verdict"]
        == "unverified"
    )
