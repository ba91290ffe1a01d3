"""Errors in the providers' own words, their reset times, and the stream parsers."""

import contextlib
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nexus.core import events as ev
from nexus.core.failure import Failure
from nexus.providers.claude.parser import Parser as ClaudeParser
from nexus.providers.codex.parser import Parser as CodexParser
from nexus.providers.messages import changes_files, classify
from nexus.providers.resets import reset_time

SEEN = """\
quota      Claude AI usage limit reached|1750708800
quota      Claude usage limit reached. Your limit will reset at 3pm (America/Bogota).
quota      5-hour limit reached ∙ resets 3pm
quota      You've hit your limit · resets Apr 23 at 4pm (America/Recife)
quota      You've hit your session limit · resets 6:50am (America/New_York)
quota      You're out of extra usage · resets 12am (UTC)
quota      You’ve hit your usage limit. Try again at Jul 23rd, 2026 4:15 AM.
quota      You've hit your usage limit. Upgrade to Pro or try again in 2 days 17 hours 14 minutes.
quota      You have exhausted your capacity on this model. Your quota will reset after 2h0m0s.
quota      Spending cap reached · resets 3pm
billing    Spending cap reached
billing    Credit balance is too low
billing    Quota exceeded. Check your plan and billing details.
billing    Your workspace is out of credits.
transient  API Error: Server is temporarily limiting requests (not your usage limit)
transient  Selected model is at capacity. Please try a different model.
transient  stream disconnected before completion
auth       Not logged in · Please run /login
auth       Your access token could not be refreshed because your refresh token was already used.
context    Prompt is too long
context    Codex ran out of room in the model's context window.
unknown    Something nobody has seen, at lines 418-429"""


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(("kind", "message"), [line.split(maxsplit=1) for line in SEEN.splitlines()])
def test_a_message_seen_in_the_field_is_classified(kind, message):
    assert classify(message).kind == kind
    with pytest.raises(Failure) as raised:
        list(ClaudeParser().feed({"type": "result", "subtype": "success", "is_error": True, "result": message}))
    assert raised.value.kind == kind


@pytest.mark.parametrize(
    ("message", "now", "expected"),
    [
        ("limit reached|1750708800", "2025-06-23T18:00", "2025-06-23T20:00"),
        ("will reset at 3pm (America/Bogota).", "2026-04-20T12:00", "2026-04-20T20:00"),
        ("resets Apr 23 at 4pm (America/Recife)", "2026-04-20T12:00", "2026-04-23T19:00"),
        ("resets 6:50am (America/New_York)", "2026-04-20T09:00", "2026-04-20T10:50"),
        ("resets 12am (UTC)", "2026-04-20T12:00", "2026-04-21T00:00"),
        ("resets 2:30am (UTC)", "2026-04-20T23:00", "2026-04-21T02:30"),
        ("resets 3pm (UTC)", "2026-04-20T15:46", "2026-04-20T15:48"),
        ("resets 11:50pm (UTC)", "2026-04-21T00:10", "2026-04-21T00:12"),
        ("resets Jan 2 at 9am (UTC)", "2026-12-30T12:00", "2027-01-02T09:00"),
        ("try again in 2 days 17 hours 14 minutes.", "2026-04-20T00:00", "2026-04-22T17:14"),
        ("will reset after 2h0m0s.", "2026-04-20T12:00", "2026-04-20T14:00"),
    ],
)
def test_a_reset_time_is_read(message, now, expected):
    assert reset_time(message, utc(now)) == utc(expected)


def test_a_reset_time_without_a_zone_is_local():
    now = datetime(2026, 7, 20, 12).timestamp()
    assert reset_time("Try again at Jul 23rd, 2026 4:15 AM.", now) == datetime(2026, 7, 23, 4, 15).timestamp()


@given(st.datetimes(datetime(2025, 1, 1), datetime(2030, 1, 1)), st.integers(1, 22 * 60))
def test_a_time_of_day_means_its_next_occurrence(now, minutes):
    now = now.replace(tzinfo=UTC, second=0, microsecond=0)
    then = now + timedelta(minutes=minutes)
    assert reset_time(f"resets {then:%I:%M%p} (UTC)", now.timestamp()) == then.timestamp()


@given(
    st.lists(
        st.sampled_from(
            ["resets ", "try again in ", "Feb ", "30 ", "99", ":", "1", "pm", " (", "../x", ")", "|", "h", "."]
        )
    )
)
def test_garbled_words_give_a_future_time_or_none(parts):
    moment = reset_time("".join(parts), now := utc("2026-04-20T12:00"))
    assert moment is None or moment > now


def test_a_rejected_overage_on_a_healthy_turn_is_no_failure():
    parser = ClaudeParser()
    list(
        parser.feed(
            {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "overageStatus": "rejected"}}
        )
    )
    assert list(parser.feed({"type": "result", "is_error": False, "result": "Fine."})) == [ev.Answer("Fine.")]


def test_a_subagents_trouble_is_not_the_runs():
    retry = {"type": "system", "subtype": "api_retry", "error_status": 401, "parent_tool_use_id": "t"}
    assert list(ClaudeParser().feed(retry)) == [ev.Alive()]


@pytest.mark.parametrize("command", ["echo x>a", "ls && rm a", "sed -E -i s/a/b/ f", "git commit -m x", "ls | tee a"])
def test_a_command_that_writes_is_recognised(command):
    assert changes_files(command)


@pytest.mark.parametrize(
    "command",
    [
        "npm test 2>&1",
        "ls >/dev/null",
        "grep 'a > b' f",
        "git stash list",
        "python - <<'E'\nprint(2 > 1)\nE",
        "sed -n 1p f",
    ],
)
def test_a_command_that_only_reads_is_not(command):
    assert not changes_files(command)


KEYS = """type subtype message content event delta text id name input result is_error error error_status method params item
turn status command changes path kind diff rate_limit_info rateLimits primary tokenUsage last codexErrorInfo willRetry"""
WORDS = """assistant user result system api_retry stream_event tool_use tool_result Write Bash rate_limit_event error
item/started item/completed turn/completed commandExecution fileChange rawResponseItem/completed custom_tool_call"""
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(WORDS.split()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6),
)
MESSAGES = st.fixed_dictionaries(
    dict.fromkeys(["type", "subtype", "method"], st.sampled_from(WORDS.split())),
    optional=dict.fromkeys(
        ["message", "params", "event", "result", "is_error", "error_status", "rate_limit_info"], VALUES
    ),
)


@given(st.lists(MESSAGES, max_size=4))
def test_a_parser_meets_any_shape_with_events_or_a_failure(messages):
    for parser in (ClaudeParser(), CodexParser("thread")):
        with contextlib.suppress(Failure):
            assert all(isinstance(event, ev.Event) for message in messages for event in parser.feed(message))
