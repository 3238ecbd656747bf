"""AutoScout24, from the JSON in its search pages."""

import re
from typing import Any

from bs4 import BeautifulSoup

from revalue.crawl.page import Card, Page, card
from revalue.crawl.sources.embedded import at, following_page, listed, marked, page_props
from revalue.settings.listings import Site

SITE = Site(currency="EUR", decimal=".", cap=4000, bands=(0, 10_000, 20_000, 40_000, 100_000, 10_000_000))


def read_list(soup: BeautifulSoup, url: str, site: Site) -> Page | None:
    props = page_props(soup)
    total, pages = at(props, "numberOfResults"), at(props, "numberOfPages")
    cards = [_card(listing) for listing in listed(at(props, "listings")) if at(listing, "id")]
    if not isinstance(total, int) or not isinstance(pages, int) or (total and not cards):
        return None
    return Page(cards, following_page(url, pages), total)


def _card(listing: Any) -> Card:
    vehicle, tracking = at(listing, "vehicle"), at(listing, "tracking")
    details = {at(detail, "iconName"): at(detail, "data") for detail in listed(at(listing, "vehicleDetails"))}
    power = re.match(r"\d+ kW", str(details.get("speedometer")))
    return card(
        id=listing["id"],
        url=at(listing, "url"),
        price=at(listing, "price", "priceRaw") or at(tracking, "price"),
        mileage_km=at(tracking, "mileage"),
        registered_on=at(tracking, "firstRegistration"),
        make=at(vehicle, "make"),
        model=at(vehicle, "model"),
        trim=at(vehicle, "variant"),  # modelVersionInput is the seller's own text
        fuel=at(vehicle, "fuel"),
        gearbox=at(vehicle, "transmission"),
        power_kw=power and power[0],
        engine_l=marked(re.sub(r"[^0-9]", "", str(at(vehicle, "engineDisplacementInCCM"))), "cc"),
        condition="damaged" if at(vehicle, "isCurrentlyDamaged") else None,
        channel=at(listing, "seller", "type"),
    )
