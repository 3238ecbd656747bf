"""otomoto.pl and autovit.ro, which share a platform, from the JSON in their search pages."""

from typing import Any

from bs4 import BeautifulSoup

from revalue.crawl.page import Card, Page, card
from revalue.crawl.sources.embedded import at, following_page, listed, loaded, marked, page_props
from revalue.settings.listings import Site

# The bands are years: autovit's robots.txt forbids price filters.
SITE = Site(currency="PLN", decimal=".", bands=(1900, 2010, 2015, 2020, 2100))
USUAL_PAGE_SIZE = 32


def read_list(soup: BeautifulSoup, url: str, site: Site) -> Page | None:
    state = at(page_props(soup), "urqlState")
    for entry in state.values() if isinstance(state, dict) else ():
        search = at(loaded(at(entry, "data")), "advertSearch")
        cards = [_card(edge["node"]) for edge in listed(at(search, "edges")) if at(edge, "node", "id")]
        if isinstance(total := at(search, "totalCount"), int) and (cards or not total):
            size = at(search, "pageInfo", "pageSize") or USUAL_PAGE_SIZE
            return Page(cards, following_page(url, total / size), total)
    return None


def _card(node: Any) -> Card:
    values = {at(parameter, "key"): at(parameter, "value") for parameter in listed(at(node, "parameters"))}
    amount = at(node, "price", "amount")
    return card(
        id=node["id"],
        url=at(node, "url"),
        title=at(node, "title"),
        price=marked(at(amount, "units"), at(amount, "currencyCode")),
        make=values.get("make"),
        model=values.get("model"),
        trim=values.get("version"),
        model_year=values.get("year"),
        mileage_km=values.get("mileage"),
        fuel=values.get("fuel_type"),
        gearbox=values.get("gearbox"),
        power_kw=marked(values.get("engine_power"), "ps"),
        engine_l=marked(values.get("engine_capacity"), "cc"),
        region=at(node, "location", "region", "name"),
    )
