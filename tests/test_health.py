"""Cooldowns and the watchdog, with time under the test's control."""

import asyncio
import time
from pathlib import Path

import pytest

from nexus.config.settings import ProviderSettings
from nexus.core import events as ev
from nexus.core.failure import Failure
from nexus.failover import watch as watching
from nexus.failover.health import Health
from nexus.providers.base import Setup
from nexus.providers.simulated import Simulated
from nexus.store.database import connect

PROVIDER = Simulated(Setup("codex", ProviderSettings(), Path()))


@pytest.fixture
def clock(monkeypatch):
    now = [1e9]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


def test_when_a_cooldown_ends_one_caller_probes(tmp_path, clock):
    ours, theirs = (Health(connect(tmp_path / "db")) for _ in range(2))
    ours.failed(PROVIDER, Failure("quota", "limit", reset_at=clock[0] + 100))
    assert theirs.admit(PROVIDER).active
    clock[0] += 101
    assert ours.admit(PROVIDER) is None
    assert theirs.admit(PROVIDER).being_probed
    ours.responded(PROVIDER, clock[0])
    assert theirs.admit(PROVIDER) is None


def test_a_transient_cooldown_grows_with_repeats_and_ends_with_success(clock):
    health, lengths = Health(connect(":memory:")), []
    for _ in range(3):
        for _ in range(2):  # two calls, one outage
            health.failed(PROVIDER, Failure("transient", "500"))
        lengths.append(health.cooldown(PROVIDER).until - clock[0])
        clock[0] += lengths[-1] + 1
    assert lengths == [15, 30, 60]
    health.recovered(PROVIDER, clock[0])
    health.failed(PROVIDER, Failure("transient", "500"))
    assert health.cooldown(PROVIDER).until - clock[0] == 15


def test_a_limit_is_not_forgotten_because_an_older_call_ends(clock):
    health = Health(connect(":memory:"))
    health.failed(PROVIDER, Failure("quota", "limit", reset_at=clock[0] + 100))
    health.recovered(PROVIDER, began=clock[0] - 5)
    health.failed(PROVIDER, Failure("transient", "500"))
    assert health.cooldown(PROVIDER).kind == "quota"


@pytest.mark.parametrize("kind", ["context", "invalid", "unknown", "refusal"])
def test_a_fault_of_one_request_cools_nothing(kind):
    health = Health(connect(":memory:"))
    health.failed(PROVIDER, Failure(kind, ""))
    assert health.cooldown(PROVIDER) is None


@pytest.mark.parametrize(
    ("event", "survives"), [(ev.Text("."), True), (ev.Alive(), True), (ev.Alive(ping=True), False)]
)
def test_progress_keeps_a_slow_run_alive_and_pings_do_so_only_for_a_while(monkeypatch, event, survives):
    async def slow():
        for _ in range(30):
            await asyncio.sleep(0.05)
            yield event
        yield ev.Answer("Done.")

    monkeypatch.setattr(watching, "PINGS_COUNT_SECONDS", 0.2)
    watched = watching.watch(slow(), 0.8, watching.Patience(lambda: True), lambda _: None)
    if survives:
        assert asyncio.run(watched) == "Done."
    else:
        with pytest.raises(Failure, match="nothing came"):
            asyncio.run(watched)
