"""Parsers, on saved real pages where there are any. No test here opens a connection."""

import gzip
import json

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from benchmarks.splits import ROOT
from revalue.crawl.sources import Source, choose
from revalue.errors import InputError
from revalue.reading.rows import read_rows
from revalue.settings import Settings
from revalue.settings.listings import Site

EXAMPLES = Settings.from_toml(ROOT / "examples" / "listing-sites.toml")
URL = "https://cars.example/list?page=1"


def source_of(kind, **given):
    return Source.of(kind, Site.checked(urls=[URL], **given))


def saved(data, name):
    return BeautifulSoup(gzip.decompress((data / "pages" / f"{name}.html.gz").read_bytes()).decode(), "lxml")


def typed(source, cards):
    return read_rows(pd.DataFrame(cards, dtype="str"), source.mapping, "page").rows


@pytest.mark.parametrize(
    ("source", "name", "count", "total", "first"),
    [
        (source_of("autoscout24"), "autoscout24-de-list", 20, 2093, (20_000, 74_983, "BMW")),
        (source_of("autoscout24"), "autoscout24-nl-list", 20, 258_966, (1440, 180_100, None)),
        (source_of("schema.org"), "otomoto-list", 32, None, (31_500, 263_000, "Audi")),
        (choose(EXAMPLES, "otomoto-cards")[0], "otomoto-list", 32, None, (31_500, 263_000, "audi")),
        (choose(EXAMPLES, "mobile")[0], "mobile-de-list", 23, 7114, (22_885, 6043, "Mazda")),
    ],
)
def test_saved_search_pages(data, source, name, count, total, first):
    page = source.read_list(saved(data, name), URL)
    rows = typed(source, page.cards)
    assert (len(rows), page.total) == (count, total)
    assert "page" in page.next_url and page.next_url != URL
    assert rows[["price", "mileage_km", "make", *rows.columns.intersection(["model"])]].notna().all(axis=None)
    assert tuple(rows.loc[0, ["price", "mileage_km"]]) == first[:2]
    assert first[2] in (None, rows["make"][0])
    assert rows.reindex(columns=["registered_on", "model_year"]).notna().any(axis=1).mean() > 0.8
    assert "SELLER" not in json.dumps(page.cards)


def test_a_saved_detail_page_agrees_with_its_search_page(data):
    source = source_of("autoscout24")
    listed = typed(source, source.read_list(saved(data, "autoscout24-de-list"), URL).cards[:1])
    detailed = typed(source, source.read_details(saved(data, "autoscout24-de-detail"), URL).cards)
    same = ["id", "price", "mileage_km", "registered_on", "make", "model", "power_kw", "engine_l", "fuel"]
    pd.testing.assert_frame_equal(listed[same], detailed[same])
    assert detailed["body"][0] == "Limousine"


def test_a_page_title_marked_up_as_a_car_is_no_listing(data):
    assert source_of("schema.org").read_list(saved(data, "autoscout24-nl-list"), URL) is None


def test_cars_that_are_only_links_need_their_detail_pages(data):
    source = source_of("schema.org")
    cards = source.read_list(saved(data, "mobile-de-list"), URL).cards
    assert len(cards) == 20 and all(map(source.wants_details, cards))


def test_che168_on_a_page_written_to_its_described_shape():
    source = Source.of("che168", Site.checked(details={"make": ".maker"}))
    cards = """<li class="cards-li" infoid="7" carname="Model Y 2021款 长续航" price="17.88" milage="3.9"
        regdate="2022/01" publicdate="2024-06-01T10:00:00"><s>30.1万</s></li><li class="cards-li">advert</li>"""
    specs = """<b class="maker">特斯拉</b><table><tr><td>级别</td><td>中型SUV</td></tr>
        <tr><td>电动机总扭矩(N·m)</td><td>440</td></tr></table>"""
    (card,) = source.read_list(BeautifulSoup(cards, "lxml"), URL).cards
    row = typed(source, [card | source.read_details(BeautifulSoup(specs, "lxml"), URL).cards[0]]).iloc[0]
    wanted = {"price": 178_800, "new_price": 301_000, "mileage_km": 39_000, "model": "Model Y", "model_year": 2021}
    wanted |= {"make": "特斯拉", "segment": "中型SUV", "torque_nm": 440, "registered_on": pd.Timestamp("2022-01-01")}
    assert row[list(wanted)].to_dict() == wanted
    assert source.detail_url(card).endswith("infoid=7")


def test_autovit_on_a_page_written_to_its_described_shape_keeps_no_price_in_another_currency():
    parameters = [{"key": "year", "value": "2018"}, {"key": "engine_power", "value": "150"}]
    nodes = [
        {"id": code, "price": {"amount": {"units": 9000, "currencyCode": code}}, "parameters": parameters}
        for code in ("EUR", "RON")
    ]
    search = {"advertSearch": {"totalCount": 40, "edges": [{"node": node} for node in nodes]}}
    state = {"props": {"pageProps": {"urqlState": {"1": {"data": "{}"}, "2": {"data": json.dumps(search)}}}}}
    source = source_of("autovit")
    page = source.read_list(BeautifulSoup(f'<script id="__NEXT_DATA__">{json.dumps(state)}</script>', "lxml"), URL)
    rows = typed(source, page.cards)
    assert rows["price"].fillna(0).tolist() == [9000, 0]
    assert rows["power_kw"][0] == pytest.approx(110.3, abs=0.1)
    assert page.next_url.endswith("page=2")


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"urls": []}, "give the searches"),
        ({"urls": ["file:///cars"]}, "http or https"),
        ({"urls": [URL + "&from={low}"]}, "needs both"),
        ({"card": "div["}, "selector"),
        ({"fields": {"make": "b"}}, "selector for price"),
        ({"fields": {"price": "b", "phone": "i"}}, "phone is not a field"),
    ],
)
def test_a_bad_source_is_named_with_its_cure(given, says):
    with pytest.raises(InputError, match=f"(?s)sources.mine: .*{says}"):
        Source.of("mine", Site.checked(**{"urls": [URL], "card": "div", "fields": {"price": "b"}} | given))
