import time
from datetime import UTC, datetime, timedelta
from threading import Timer

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prefect.server.schemas.schedules import CronSchedule

from benchmarks.unattended import webhook
from revalue.crawl.partitions import partitions
from revalue.crawl.sources import Source
from revalue.errors import InputError
from revalue.flows.servers import free_port
from revalue.health.drift import input_drift
from revalue.operations import inbox
from revalue.operations.alerts import tell
from revalue.operations.needs import needs
from revalue.operations.timetable import Job, Timetable
from revalue.settings import Settings
from revalue.settings.listings import Site
from revalue.store.ledger import now
from revalue.store.runs import Run
from revalue.store.workspace import Workspace

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "revalue.toml").write_text("[schedule]\nsettle_seconds = 0.5\n")
    (tmp_path / "inbox").mkdir()
    return Workspace.at(tmp_path)


@given(
    st.sampled_from(["0 3 2 * *", "30 2 * * *", "0 1 * * 0", "15 */6 1,15 * 1", "0 0 L * *"]),
    st.sampled_from(["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"]),
    st.sampled_from([datetime(2027, 3, 28, tzinfo=UTC), datetime(2027, 10, 31, tzinfo=UTC)]),
    st.integers(-300, 300),
)
def test_the_timetable_agrees_with_prefect_across_clock_changes(cron, zone, change, minutes):
    moment, job = change + timedelta(minutes=minutes, seconds=1), Job(name="", cron=cron, timezone=zone, since=LONG_AGO)
    ticks = CronSchedule(cron=cron, timezone=zone)._get_dates_generator(2, job.last_due(moment))
    assert [tick.timestamp() for tick in ticks] == [job.last_due(moment).timestamp(), job.next_due(moment).timestamp()]


def test_a_file_that_is_still_arriving_is_not_read(workspace, monkeypatch):
    folder = workspace.home / "inbox"
    for name in ("whole.csv", "upload.csv.part", ".rsync.csv.x1", "~$open.xlsx", "mapping.toml"):
        (folder / name).write_text("price\n1\n")
    with (folder / "stalled.csv").open("w") as stalled:
        monkeypatch.setattr(inbox, "MAX_WAIT_SECONDS", 0)
        assert inbox.Inbox(workspace).settled() == []
        time.sleep(0.6)
        assert inbox.Inbox(workspace).settled() == [folder / "whole.csv"]
        monkeypatch.undo()
        Timer(0.3, stalled.close).start()
        assert len(inbox.Inbox(workspace).settled()) == 2


def test_a_scheduled_retrain_that_found_nothing_new_needs_a_person(workspace):
    Timetable(workspace).record(LONG_AGO)
    workspace.runs.note(Run(id="1", job="retrain", scheduled=True, state="nothing new", ended=now()))
    assert [need[:11] for need in needs(workspace)] == ["No new data"]


def test_an_alert_is_sent_once_and_again_if_it_was_lost_or_returns(workspace, monkeypatch, caplog):
    failed = Run(id="1", job="crawl", scheduled=True, state="failed", message="No route.")
    workspace.runs.note(failed)
    monkeypatch.setenv("REVALUE_WEBHOOK_URL", f"http://127.0.0.1:{free_port()}/s3cret")
    tell(workspace)
    assert "cannot be reached" in caplog.text and "s3cret" not in caplog.text
    with webhook() as (url, heard):
        monkeypatch.setenv("REVALUE_WEBHOOK_URL", url)
        for state, times in (("failed", 1), ("failed", 1), ("done", 1), ("failed", 2)):
            workspace.runs.note(failed, state=state)
            tell(workspace)
            assert sum("No route." in text for text in heard) == times


@pytest.mark.parametrize(
    ("section", "key", "value", "cause"),
    [
        ("schedule", "retrain", "0 3 32 * *", "day-of-month"),
        ("schedule", "crawl", "* * * * * *", "Seconds"),
        ("schedule", "timezone", "Berlin", "no time zone"),
        ("servers", "mlflow", "http://admin:s3cret@host", "environment"),
        ("servers", "tables", "/a/folder", "s3://"),
        ("mail", "alerts_to", ["ops@example.org"], "needs a host"),
    ],
)
def test_a_bad_setting_is_named_and_a_password_is_not_repeated(section, key, value, cause):
    with pytest.raises(InputError, match=f"{section}.*{cause}") as error:
        Settings.checked(**{section: {key: value}})
    assert "s3cret" not in str(error.value)


def test_drift_shows_in_the_input_that_moved_and_in_no_other(sales):
    longer = sales.assign(mileage_km=sales["mileage_km"] * np.where(sales["date"] >= "2025-04-01", 2, 1))
    assert {drift.size for drift in input_drift(sales, ("fuel",))} == {"small"}
    assert [drift.input for drift in input_drift(longer, ("fuel",)) if drift.size == "large"] == ["mileage_km"]


def test_sources_that_share_a_host_are_never_crawled_at_once():
    hosts = [["a"], ["b"], ["c"], ["a", "c"]]
    sources = [Source.of("shop", Site(urls=[f"http://{host}.test/" for host in own])) for own in hosts]
    assert partitions(sources) == [[0, 2, 3], [1]]
