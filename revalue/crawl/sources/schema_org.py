"""Any site that marks its cars up as schema.org `Car`, in JSON-LD."""

from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup

from revalue.crawl.page import Card, Page, card
from revalue.crawl.sources import css
from revalue.crawl.sources.embedded import at, listed, marked, scripts
from revalue.settings.listings import Site

UNIT_CODES = {"KMT": "km", "SMI": "mi", "KWT": "kw", "BHP": "bhp", "N12": "ps", "CMQ": "cc", "LTR": "l"}


def read_list(soup: BeautifulSoup, url: str, site: Site) -> Page | None:
    """Cars, and links to cars. With `card`, the links come from the page's own cards."""
    links = [css.read(tag, site.fields) for tag in soup.select(site.card)] if site.card else []
    return css.paged([*filter(None, links)] or cars(soup) or _links(soup), soup, url, site)


def cars(soup: BeautifulSoup) -> list[Card]:
    found = (_card(node, parent) for node, parent in _nodes(soup) if _is(node, "Car") or _is(node, "Vehicle"))
    # Some sites call the page's title a Car.
    return [each for each in found if each.keys() & {"price", "url", "mileage_km"}]


def _links(soup: BeautifulSoup) -> list[Card]:
    items = (node for node, parent in _nodes(soup) if _is(node, "ListItem") and _is(parent, "ItemList"))
    return [*filter(None, (card(url=at(item, "url") or at(item, "item", "url")) for item in items))]


def _nodes(soup: BeautifulSoup) -> Iterator[tuple[Any, Any]]:
    """Every object with the one that holds it, in the page's order."""
    waiting: list[tuple[Any, Any]] = [([*scripts(soup, 'script[type="application/ld+json"]')], None)]
    while waiting:
        node, parent = waiting.pop()
        if isinstance(node, dict):
            yield node, parent
            waiting += [(child, node) for child in reversed(node.values())]
        elif isinstance(node, list):
            waiting += [(child, parent) for child in reversed(node)]


def _is(node: Any, kind: str) -> bool:
    return any(str(name).rsplit("/")[-1] == kind for name in listed(at(node, "@type")))


def _card(car: Any, parent: Any) -> Card:
    offer = parent if _is(parent, "Offer") else _first(at(car, "offers"))
    priced = offer if at(offer, "price") else _first(at(offer, "priceSpecification"))
    engine, vin = _first(at(car, "vehicleEngine")), at(car, "vehicleIdentificationNumber")
    url = at(car, "url") or at(offer, "url")
    return card(
        id=_text(at(car, "identifier")) or at(car, "sku") or vin,
        url=url,
        vehicle_id=vin,
        title=at(car, "name"),
        price=marked(at(priced, "price"), at(priced, "priceCurrency")),
        currency=at(priced, "priceCurrency"),
        make=_text(at(car, "brand") or at(car, "manufacturer")),
        model=_text(at(car, "model")),
        trim=_text(at(car, "vehicleConfiguration")),
        model_year=str(at(car, "vehicleModelDate") or at(car, "modelDate") or "")[:4],
        registered_on=at(car, "dateVehicleFirstRegistered") or at(car, "productionDate"),
        mileage_km=_quantity(at(car, "mileageFromOdometer")),
        fuel=_text(at(car, "fuelType") or at(engine, "fuelType")),
        gearbox=_text(at(car, "vehicleTransmission")),
        body=_text(at(car, "bodyType")),
        power_kw=_quantity(at(engine, "enginePower")),
        engine_l=_quantity(at(engine, "engineDisplacement")),
        owners=_quantity(at(car, "numberOfPreviousOwners")),
    )


def _first(node: Any) -> Any:
    return next(iter(listed(node)), None)


def _text(node: Any) -> Any:
    node = _first(node)
    return (node.get("value") or node.get("name")) if isinstance(node, dict) else node


def _quantity(node: Any) -> str | None:
    given = {}
    for each in listed(node):
        unit = at(each, "unitCode") or at(each, "unitText") or ""
        given[UNIT_CODES.get(str(unit).upper(), str(unit))] = at(each, "value") if isinstance(each, dict) else each
    unit = "kw" if "kw" in given else next(iter(given), "")  # sites mean several things by horsepower
    return marked(given.get(unit), unit)
