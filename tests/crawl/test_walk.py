"""Crawls of the simulated site on loopback, with real HTTP and real Chromium."""

import time
import tomllib
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from revalue.crawl.journal import Journal
from revalue.crawl.searches import Groups
from revalue.crawl.sources import Source
from revalue.crawl.walk import walk
from revalue.errors import InputError
from revalue.fields import GROUP
from revalue.settings import Settings
from revalue.settings.listings import Crawling
from revalue.simulate.adverts import Adverts
from revalue.simulate.site import TROUBLES, Answer, Site

ADVERTS = Adverts.create(70, seed=1, today="2026-03-10")
TODAY = ADVERTS.on(0)
QUICK = {"delay_seconds": 0, "backoff_seconds": 0.01, "script_seconds": 1}
LISTS_ONLY = {"details": {}}


@pytest.fixture
def site():
    with Site(ADVERTS, scripts="none").served() as served:
        yield served


@pytest.fixture
def crawl(site, tmp_path):
    def run(source=None, known=None, groups=None, day="1", **settings):
        given = tomllib.loads(site.settings)["sources"]["simulated"] | (source or {})
        chosen = Source.of("simulated", Settings.checked(sources={"simulated": given}).sources["simulated"])
        return walk(chosen, Crawling(**QUICK | settings), Journal(tmp_path, chosen, day), known or {}, groups)

    return run


def assert_whole(harvest, cars=TODAY):
    assert harvest.faults == {}
    assert sorted(harvest.cells["id"]) == sorted(cars["id"])


def test_takes_every_listing_with_an_honest_agent_and_no_seller(site, crawl, tmp_path):
    harvest = crawl(contact="data@example.org")
    assert_whole(harvest)
    assert harvest.cells["trim"].notna().all()
    assert harvest.counts["rendered"] == 0
    assert site.requests[0] == "/robots.txt"
    (agent,) = site.agents
    assert agent.startswith("revalue/") and "data@example.org" in agent
    assert "Simulated Motors" not in next(tmp_path.glob("*.jsonl")).read_text() + harvest.cells.to_csv()


@pytest.mark.parametrize("unknown", [{}, {"cap": None}, {"total": None, "empty": ".count:-soup-contains('0 cars')"}])
def test_splits_a_search_that_hits_the_cap(site, crawl, unknown):
    site.cap = 20
    assert_whole(crawl(LISTS_ONLY | unknown))


def test_a_capped_search_that_cannot_be_split_is_incomplete(site, crawl):
    site.cap = 20
    assert "cannot be split" in crawl(LISTS_ONLY | {"urls": [f"{site.url}/cars"]}).faults["coverage"][0]


def test_fetches_details_only_of_new_and_changed_listings(site, crawl):
    site.day = -10
    first = crawl()
    site.day, site.requests = 0, []
    crawl(known=dict(zip(first.cells["id"], first.cards, strict=True)), day="2")
    differs = TODAY["price"] != TODAY["id"].map(ADVERTS.on(-10).set_index("id")["price"])
    assert 0 < differs.sum() < len(TODAY)
    assert {path[5:] for path in site.requests if path.startswith("/car/")} == set(TODAY["id"][differs])


def test_resumes_where_it_stopped_even_after_a_torn_line(site, crawl, tmp_path):
    assert "max_pages" in crawl(max_pages=30).faults["access"][0]
    journal = next(tmp_path.glob("*.jsonl"))
    journal.write_bytes(journal.read_bytes()[:-9])
    assert_whole(crawl())
    pages = [path for path in site.requests if path != "/robots.txt"]
    assert len(pages) == len(set(pages)) + 1


def test_rides_out_errors_and_a_hang_and_obeys_retry_after(site, crawl):
    site.troubles = {1: TROUBLES["500"], 2: TROUBLES["429"], 4: TROUBLES["hang"]}
    start = time.monotonic()
    assert_whole(crawl(LISTS_ONLY, page_seconds=0.5))
    assert 1.5 < time.monotonic() - start < 20


TOMORROW = format_datetime(datetime.now(UTC) + timedelta(1), usegmt=True)


@pytest.mark.parametrize(
    "trouble",
    [TROUBLES["403"], TROUBLES["challenge"], Answer("", 429, {"Retry-After": TOMORROW}), Answer("captcha", 503)],
)
def test_stops_at_a_refusal(site, crawl, trouble):
    site.troubles = {2: trouble}
    assert "stopped" in crawl().faults["access"][0]
    assert len(site.requests) == 3


def test_keeps_to_robots_and_its_delay(site, crawl):
    site.robots = "User-agent: revalue\nCrawl-delay: 0.3\nDisallow: /*page=3"
    start = time.monotonic()
    assert "robots.txt forbids" in crawl(LISTS_ONLY).faults["coverage"][0]
    assert time.monotonic() - start >= 0.6
    assert len(site.requests) == 3


def test_crawls_nothing_while_robots_is_down(site, crawl):
    site.troubles = dict.fromkeys(range(9), TROUBLES["500"])
    assert "Without robots.txt" in crawl().faults["access"][0]
    assert set(site.requests) == {"/robots.txt"}


@pytest.mark.parametrize("browser", ["auto", "always"])
def test_follows_nothing_to_another_host(site, crawl, browser):
    with Site(ADVERTS).served() as other:
        site.troubles = dict.fromkeys(range(1, 9), Answer("", 302, {"Location": f"{other.url}/cars"}))
        assert crawl(LISTS_ONLY | {"browser": browser}, retries=0).faults
        page = f'<script src="{other.url}/a.js"></script><article class="car" data-id="1"><a href="{other.url}/1">'
        site.troubles, site.requests = {1: Answer(page)}, []
        assert "off this source's hosts" in crawl({"browser": browser}).faults["detail pages"][0]
    assert other.requests == []


def test_a_huge_page_is_refused(site, crawl):
    site.troubles = {1: Answer("x" * 200_000)}
    assert "max_page_mb" in crawl(max_page_mb=0.1).faults["coverage"][0]


def test_only_pages_that_need_it_go_to_the_browser_which_survives_a_hang(site, crawl):
    site.scripts, site.troubles = "some", {4: TROUBLES["hang"]}
    harvest = crawl(LISTS_ONLY, page_seconds=3)
    assert_whole(harvest)
    assert harvest.counts["rendered"] == 1 < harvest.counts["pages"]
    assert len(site.agents) == 1


def test_a_script_that_never_ends_is_cut_off(site, crawl):
    site.troubles = dict.fromkeys(range(1, 9), Answer("<script>setTimeout(() => { while (true); }, 150)</script>"))
    start = time.monotonic()
    assert "Chromium" in crawl(page_seconds=1, retries=0).faults["coverage"][0]
    assert time.monotonic() - start < 15


def test_one_odd_detail_page_is_no_new_layout_but_many_are(site, crawl):
    site.troubles = {9: Answer("Sold")}
    assert list(crawl().faults) == ["detail pages"]
    assert crawl({"details": {"trim": ".renamed"}}).faults.keys() == {"layout", "access"}


def test_says_how_to_install_a_missing_browser(site, crawl, tmp_path):
    site.scripts = "all"
    assert "apt-get install chromium" in crawl(chromium=tmp_path / "none").faults["layout"][0]
    with pytest.raises(InputError, match=r"crawl\.chromedriver"):
        crawl({"browser": "always"}, chromedriver=tmp_path / "none")


def test_a_new_layout_is_a_fault_and_not_an_empty_site(site, crawl):
    site.redesigned = True
    assert list(crawl().faults) == ["layout"]


@pytest.mark.parametrize("source", [{}, {"group_url": None}])
def test_a_recrawl_takes_only_its_groups(site, crawl, source):
    group = TODAY[list(GROUP)].iloc[0]
    own = TODAY[(TODAY[list(GROUP)] == group).all(axis=1)]
    harvest = crawl(source, groups=Groups([tuple(group)]))
    assert_whole(harvest, own)
    assert harvest.counts["details"] == len(own) < len(TODAY)
