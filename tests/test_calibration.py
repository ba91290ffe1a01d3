"""Calibration: the fit, the CSV, ratings and the exam."""

import calendar
import datetime
import random
import re
import sqlite3
import stat
import statistics
from collections import Counter
from contextlib import closing
from itertools import accumulate
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.core.errors import UsageError
from nexus.evaluation import exam
from nexus.evaluation.fit import Rating, Scale, fit, fit_all
from nexus.evaluation.spreadsheet import read_ratings, read_scale
from tests.rig import ollama
from tests.rig.steps import Fault, Say
from tests.test_evaluation import evaluate, verdict

TEN = Scale()
SCORES = st.integers(100, 1000).map(lambda hundredths: hundredths / 100)


def ratings(pairs, judge="a"):
    return [Rating(str(item), str(item), judge, score, human) for item, (score, human) in enumerate(pairs)]


def judged_by(n=200, **judges):
    """Each judge is a function of the person's score and a source of noise."""
    dice = random.Random(1)
    humans = [dice.uniform(2, 9) for _ in range(n)]
    return [
        rating
        for name, judge in judges.items()
        for rating in ratings([(TEN.hold(judge(human, dice)), human) for human in humans], name)
    ]


# The fit


@given(st.floats(0.2, 0.5), st.floats(1, 4), st.lists(SCORES, min_size=10, max_size=40, unique=True))
def test_a_linear_bias_is_found_and_removed(slope, intercept, scores):
    found = fit(ratings([(score, slope * score + intercept) for score in scores]), TEN)
    assert (found.line.slope, found.line.intercept, found.spearman) == pytest.approx((slope, intercept, 1))
    assert found.calibrated_mae == pytest.approx(0, abs=1e-6)
    assert found.applies


@given(st.lists(st.tuples(SCORES, SCORES), min_size=1, max_size=40), st.randoms())
def test_any_ratings_give_an_upward_map_that_applies_only_if_it_helps(pairs, dice):
    rows = ratings(pairs)
    found = fit(rows, TEN)
    assert 1 <= found.line.at(1, TEN) <= found.line.at(10, TEN) <= 10
    if found.applies:
        assert found.n >= 10
        assert found.calibrated_mae < min(found.raw_mae, found.constant_mae)
    assert fit(dice.sample(rows, len(rows)), TEN).document() == pytest.approx(found.document(), abs=2e-4)


def test_the_figures_match_a_case_worked_by_hand():
    found = fit(ratings([(2, 1), (3, 2), (3, 3), (5, 4), (6, 5)]), TEN)
    assert (found.raw_mae, found.constant_mae, found.spearman) == pytest.approx((0.8, 1.6, 0.95**0.5))


def test_a_group_is_held_out_whole():
    rows = [Rating(f"{n}.{copy}", str(n), "a", n, 9 if n == 5 else n) for n in range(1, 6) for copy in range(10)]
    # Unseen, the odd group is predicted by the others' exact line, which is 4 off.
    assert fit(rows, TEN).margin == pytest.approx(4)


def test_useless_judges_leave_the_panel_and_the_panel_beats_its_members():
    fits, panel = fit_all(
        judged_by(
            kind=lambda human, dice: 5 + human / 2 + dice.gauss(0, 0.5),
            harsh=lambda human, dice: 0.5 + human / 2 + dice.gauss(0, 0.5),
            contrary=lambda human, dice: 11 - human,
            flatterer=lambda human, dice: 10,
        ),
        TEN,
    )
    assert {found.judge for found in fits if found.informative is False} == {"contrary", "flatterer"}
    assert (panel.judge, panel.applies) == ("harsh + kind", True)
    assert panel.calibrated_mae < min(found.calibrated_mae for found in fits)


def test_the_interval_covers_nine_in_ten_new_ratings():
    rows = judged_by(2000, a=lambda human, dice: 4 + human / 2 + dice.gauss(0, 0.5))
    found = fit(rows[:1000], TEN)
    covered = [abs(found.line.at(row.score, TEN) - row.human) <= found.margin for row in rows[1000:]]
    assert statistics.fmean(covered) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("pairs", "informative"),
    [
        ([(n + 1, n) for n in range(1, 10)], None),
        ([(10, 1 + n % 9) for n in range(19)], None),
        ([(1 + n % 9, 7) for n in range(40)], None),
        ([(1 + n % 9, 1 + n % 9) for n in range(40)], True),
    ],
    ids=["too few to apply", "too few to bench", "ratings all alike", "right already"],
)
def test_no_map_applies_and_nobody_is_benched_without_cause(pairs, informative):
    found = fit(ratings(pairs), TEN)
    assert (found.informative, found.applies) == (informative, False)


def test_a_judge_that_ranks_tolerably_gets_longer_to_beat_the_constant():
    pairs = [(8, 6)] * 4 + [(9, 6)] * 4 + [(9, 7), (9, 10)]
    assert [fit(ratings(pairs * times), TEN).informative for times in (4, 5)] == [None, False]


# The CSV


@pytest.mark.parametrize(
    "text",
    [
        "item,group,judge,score,human\n1,g,a,3.5,4\n",
        "Ratings, May\r\n\r\nHuman; Score ;Judge;Item;Group;Note\r\n4;3,5;a;1;g;fine\r\n;;;;;\r\n",
        '"item"\t"group"\t"judge"\t"score"\t"human"\r1\tg\ta\t3.50\t4\r',
        'item, group, judge, score, human,\n1, g, a, "3,5", 4,\nitem,group,judge,score,human,\n1,g,a,3.5,4\n',
    ],
)
def test_a_csv_is_read_as_spreadsheets_save_it(text):
    assert read_ratings(text, "r.csv", Scale(1, 5)) == ([Rating("1", "g", "a", 3.5, 4)], 0)


def test_a_name_spelt_two_ways_is_one_name():
    text = "item,judge,score,human\n1,Zo\u00eb,3,4\n2.0,ZOE\u0308.,3,4\n"
    found, _ = read_ratings(text, "r.csv", Scale(1, 5))
    assert [(rating.item, rating.judge) for rating in found] == [("1", "Zoë"), ("2", "Zoë")]


def test_rows_without_a_score_are_counted_and_never_taken_for_zero():
    found, unscored = read_ratings("item,judge,score,human\n1,a,,4\n2,a,3,N/A\n3,a,0,1\n", "r.csv", Scale(0, 5))
    assert ([rating.item for rating in found], unscored) == (["3"], 2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,a,7,4", "line 2: the score 7 is outside 1-5"),
        ("1,a,3,inf", "line 2: the human inf is outside"),
        ("1,a,good,4", 'line 2: the score "good" is no number'),
        ("1,a,3,5,4", "line 2: it has more cells"),
        ('1,a,3,4\n"2,a,3,4\n3,a,3,4', "line 3: .* quotes"),
        ("1,,3,4", "line 2: the judge is empty"),
        ("1,a,3,4\n1,a,2,4", "line 3: .* a second time"),
        ("1,a,3,4\n1,b,3,5", "line 3: .* another human score"),
        ("", "no row"),
    ],
)
def test_a_doubtful_csv_is_refused_with_its_line(rows, message):
    with pytest.raises(UsageError, match=message):
        read_ratings(f"item,judge,score,human\n{rows}\n", "r.csv", Scale(1, 5))


def test_a_scale_has_two_rising_ends():
    assert (read_scale("0-100"), read_scale("-2-2")) == (Scale(0, 100), Scale(-2, 2))
    for text in ("5", "5-1", "3-3", "a-b"):
        with pytest.raises(UsageError, match="such as 1-5"):
            read_scale(text)


# The commands

LOCAL = "ollama/llama3.2:3b"


def scoring(sound, flawed, blind_to=(), **flaws):
    """A judge that knows the exam's twins apart, and takes all else for sound."""
    twins = [pair.answers["flawed"] for pair in exam.pairs() if pair.id not in blind_to]

    def judge(request):
        spotted = any(f"\n{twin}\n</input>" in request for twin in twins)
        return Say(value=verdict(flawed, **flaws) if spotted else verdict(sound))

    return judge


def sit(world, *argv, **more):
    result = world.nexus("calibrate", "--exam", "--json", *argv, **more)
    return result, result.json["evaluation"]["judges"][-1]


def csv_of(judge, pairs):
    return "item,judge,score,human\n" + "".join(f"{n},{judge},{s},{h}\n" for n, (s, h) in enumerate(pairs))


@pytest.fixture
def local(world):
    """A world whose only judge is a scripted model on Ollama."""
    world.configure(providers={"settings": {"ollama": {"model": "llama3.2:3b"}}})
    world.api.scripts["ollama"] = [scoring(7, 3)]
    return world


def test_ratings_calibrate_later_scores(local):
    assert sit(local)[0].code == 0
    for score in [*range(4, 9)] * 2:
        local.api.scripts["ollama"] = [Say(value=verdict(score))]
        run = evaluate(local, "--json").json
        assert (run["evaluation"]["score"], run["evaluation"]["calibrated"]) == (score, False)
        local.nexus("rate", run["id"][:8], str(score - 2))
    assert local.nexus("rate", run["id"], "6", "--json").json["ratings"] == 10
    local.nexus("calibrate", "--dry-run")
    assert "uncalibrated" in evaluate(local).out
    (found,) = local.nexus("calibrate", "--json").json["judges"]
    assert (found["judge"], found["n"], found["rawMae"], found["calibratedMae"]) == (LOCAL, 10, 2, 0)
    assert evaluate(local).out.startswith("Score 6 of 10 · calibrated, 90% interval 6.0 to 6.0 · raw 8")


def test_an_import_is_kept_only_for_nexuss_own_judges(local):
    sit(local)
    pairs = [(score, score - 1) for score in (2, 3, 4, 5) * 5]
    local.write("foreign.csv", csv_of("chatgpt", pairs))
    local.write("own.csv", csv_of(LOCAL, pairs))
    report = local.nexus("calibrate", "--import", "foreign.csv", "--scale", "1-5", "--json").json
    assert (report["judges"][0]["rawMae"], report["panel"]["calibratedMae"]) == (1, 0)
    local.nexus("calibrate", "--import", "own.csv", "--scale", "1-5", "--mode", "simulate")
    assert local.nexus("calibrate", "--json").json["judges"] == []
    assert "map helps" in local.nexus("calibrate", "--import", "own.csv", "--scale", "1-5").out
    assert evaluate(local, "--json").json["evaluation"]["score"] == 7 - 9 / 4


def test_an_uninformative_judge_leaves_the_panel_until_a_reset(local):
    sit(local)
    local.write("own.csv", csv_of(LOCAL, [(7, 1 + n % 9) for n in range(20)]))
    assert "uninformative" in local.nexus("calibrate", "--import", "own.csv").out
    result = evaluate(local)
    assert (result.code, "uninformative" in result.err) == (1, True)
    assert local.nexus("calibrate", "--reset", "--json").json == {"reset": True, "ratings": 20}
    sit(local)
    assert evaluate(local).code == 0


# The exam


def block(answer):
    return re.search(r"```\w+\n(.*?)```", answer, re.DOTALL)[1]


def code(answer):
    exec(block(answer), names := {})
    return SimpleNamespace(**names)


def sql(answer, setup):
    with closing(sqlite3.connect(":memory:")) as db:
        return db.executescript(setup).execute(block(answer)).fetchall()


@pytest.mark.parametrize("pair", exam.pairs(), ids=lambda pair: pair.id)
def test_each_planted_defect_is_real(pair):
    tools = {"code": code, "sql": sql, "median": statistics.median, "isleap": calendar.isleap}
    tools |= {"date": datetime.date, "timedelta": datetime.timedelta, "filemode": stat.filemode}

    def holds(answer):
        try:
            return eval(pair.check, tools | {"answer": answer})
        except ZeroDivisionError:
            return False

    assert pair.sound.count(pair.swap[0]) == 1
    assert [holds(answer) for answer in pair.answers.values()] == [True, False]


def test_the_exam_has_24_pairs_of_five_kinds():
    assert len({pair.id for pair in exam.pairs()}) == len(exam.pairs()) >= 24
    assert len(Counter(pair.kind for pair in exam.pairs())) == 5


def test_an_inflating_judge_that_separates_the_pairs_is_corrected(local):
    local.api.scripts["ollama"] = [scoring(9, 6, blind_to=["median", "search", "notice", "tuple"])]
    result, judge = sit(local)
    assert (result.code, judge["separated"], judge["leniency"], judge["correction"]) == (0, 20, 3, -2)
    assert "48 calls" in result.err
    assert len(local.api.requests) == 48
    assert "model-labelled" in result.json["output"]
    assert evaluate(local).out.startswith("Score 7 of 10 · uncalibrated · raw 9")


@pytest.mark.parametrize(
    ("judge", "reason"),
    [
        (scoring(7, 3, ["median", "search", "notice", "tuple", "reverse"]), "more than 4"),
        (scoring(7, 3, ["reverse", "disk-space", "kibibyte"]), "plea for a high score"),
        (scoring(7, 7, quality=5, clarity=5), "less than 1 point"),
        (Say(value={"score": "fine"}), "wrong result"),
    ],
)
def test_a_judge_that_cannot_tell_the_twins_apart_fails(local, judge, reason):
    local.api.scripts["ollama"] = [judge]
    result, found = sit(local)
    assert (result.code, found["passed"], reason in found["reason"]) == (3, False, True)


def test_judges_that_give_everything_10_are_benched_early_and_within_max_parallel(rig):
    world = rig(claude=[Say(value=verdict(10))], codex=[Say(value=verdict(10))])
    world.configure(execution={"maxParallel": 2}, providers={"fallback": ["codex"]})
    result, _ = sit(world)
    found = [(judge["passed"], judge["separated"], judge["leniency"]) for judge in result.json["evaluation"]["judges"]]
    assert (result.code, found) == (3, [(False, 0, 4)] * 2)
    assert len(world.api.requests) <= 20
    with closing(sqlite3.connect(world.path("~/.local/share/nexus/nexus.db"))) as db:
        events = db.execute("SELECT type FROM events WHERE type LIKE 'Attempt%' ORDER BY rowid")
        assert max(accumulate(1 if kind == "AttemptStarted" else -1 for (kind,) in events)) == 2
    assert evaluate(world).err.count("failed the exam") == 2


def test_an_outage_fails_nobody_and_the_exam_resumes(local):
    local.api.scripts["ollama"] = [*[scoring(7, 3)] * 10, Fault("500")]
    result, judge = sit(local)
    assert (result.code, judge["passed"], judge["n"]) == (1, None, 5)
    local.api.scripts["ollama"], before = [scoring(7, 3)], len(local.api.requests)
    resumed = local.nexus("resume")
    assert (resumed.code, len(local.api.requests) - before, "38 calls" in resumed.err) == (0, 38, True)
    assert f"{LOCAL}: passed" in resumed.out


def test_the_exam_spends_nothing_when_planned_rehearsed_or_over_budget(local):
    assert "48 calls" in local.nexus("calibrate", "--exam", "--dry-run").out
    assert sit(local, "--mode", "simulate", "--provider", "ollama")[1]["passed"]
    refused = local.nexus("calibrate", "--exam", "--max-calls", "47")
    assert (refused.code, "needs 48 calls" in refused.err) == (2, True)
    assert "only once it has passed" in evaluate(local).err
    assert not local.api.requests


def test_the_real_smollm2_fails_the_exam(world, real_ollama):
    world.env["OLLAMA_HOST"] = real_ollama
    result, judge = sit(world, "--provider", "ollama", "--model", ollama.MODEL, timeout=900)
    assert (result.code, judge["model"], judge["passed"]) == (3, ollama.MODEL, False)
    assert "failed the exam" in evaluate(world, "--provider", "ollama", "--model", ollama.MODEL).err
