"""The scheduler, with its own Prefect server, a real webhook and a real mail server."""

from datetime import UTC, datetime, timedelta

import httpx
import pandas as pd
import psutil

from benchmarks.unattended import Scheduler, until, webhook
from revalue.operations.timetable import Timetable
from revalue.simulate.adverts import Adverts
from revalue.simulate.site import Site
from revalue.store.exporting import export
from revalue.store.workspace import Workspace
from tests.servers import mailbox


def test_after_downtime_each_missed_job_runs_once_and_a_killed_one_runs_again(trained, monthly_files, revalue):
    home, inbox, now = trained.home, trained.home / "inbox", datetime.now(UTC)
    inbox.mkdir()
    pd.read_csv(monthly_files[2]).rename(columns={"price": "Preis"}).to_csv(inbox / "march.csv", index=False)
    (inbox / "mapping.toml").write_text('[columns]\nprice = "Preis"\n')
    (inbox / "notes.csv").write_text("not,sales\n1,2\n")
    daily = f"0 {(now.hour + 12) % 24} * * *"
    with (
        webhook() as (url, heard),
        mailbox() as (port, mails),
        Site(Adverts.create(150, 6), 0, "none").served() as site,
    ):
        (home / "revalue.toml").write_text(
            f'{site.settings}\n[schedule]\nretrain = "{daily}"\ncrawl = "{daily}"\n'
            "settle_seconds = 0\nwatch_seconds = 2\n"
            f'[mail]\nhost = "127.0.0.1"\nport = {port}\nsecurity = "none"\nalerts_to = ["ops@example.org"]\n'
        )
        Timetable(Workspace.at(home)).record(now - timedelta(days=3))
        needs = revalue("status", home=home, expect=4)["needs_a_person"]
        assert [need.split()[1] for need in needs] == ["retrain", "crawl"] and "Start `revalue schedule`" in needs[0]

        def scheduled():
            return [(run.job, run.state) for run in trained.runs.all() if run.scheduled]

        scheduler = Scheduler(home, REVALUE_WEBHOOK_URL=f"{url}/s3cret", REVALUE_HEARTBEAT_URL=f"{url}/beat")
        api = scheduler.start()["prefect"] + "/api"
        try:
            assert "already serving" in revalue("schedule", home=home, expect=2)["error"]
            until(lambda: ("retrain", "running") in scheduled())
            scheduler.kill(whole=False)
            until(lambda: sum(state not in ("running", "crashed") for _, state in scheduled()) == 3)
            until(lambda: any("v3 is the live" in mail.get_content() for mail in mails))
            assert httpx.post(f"{api}/flow_runs/filter", trust_env=False).status_code == 401
            sign_in = tuple((home / "prefect" / "password").read_text().split(":"))
            runs = httpx.post(f"{api}/flow_runs/filter", auth=sign_in, trust_env=False).json()
            status, children = revalue("status", home=home, expect=4), scheduler.process.children(recursive=True)
        finally:
            scheduler.stop()
    assert sorted(scheduled()) == [("crawl", "done"), ("reprice", "done"), ("retrain", "crashed"), ("retrain", "done")]
    assert "CRASHED" in {run["state_type"] for run in runs} and "SCHEDULED" in {run["state_type"] for run in runs}
    assert status["scheduler_running"] and status["live"] == "v3" and set(status["next_runs"]) == {"retrain", "crawl"}
    (need,) = status["needs_a_person"]
    assert "notes.csv" in need and [file.name for file in inbox.glob("*.*")] == ["mapping.toml"]
    assert len(export(trained, "repricings")) == len(export(trained, "listings")) > 100
    for words in ("retrain run due at", "crashed", "notes.csv", "v3 is the live"):
        assert sum(words in text for text in heard) == sum(words in mail.get_content() for mail in mails) == 1, words
    assert heard.count("/beat") > 3
    assert not [file for file in home.rglob("*") if file.is_file() and b"s3cret" in file.read_bytes()]
    assert all(each.status() == "zombie" for each in psutil.wait_procs(children, timeout=30)[1])
