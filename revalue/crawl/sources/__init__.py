"""A source is a site's settings, completed from its kind, with the parser for its pages."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import urljoin

import soupsieve
from bs4 import BeautifulSoup

from revalue.crawl.manners import host_of
from revalue.crawl.page import Card, Page
from revalue.crawl.searches import PLACEHOLDER, filled
from revalue.crawl.sources import autoscout24, che168, css, otomoto, schema_org
from revalue.errors import InputError
from revalue.fields import ADVERT, GROUP, NEEDED_TO_VALUE
from revalue.reading.mapping import Mapping
from revalue.settings import Settings
from revalue.settings.listings import Site

Reader = Callable[[BeautifulSoup, str, Site], Page | None]
KINDS: dict[str, tuple[Site, Reader]] = {
    "css": (Site(), css.read_list),
    "che168": (che168.SITE, css.read_list),
    "autoscout24": (autoscout24.SITE, autoscout24.read_list),
    "autovit": (otomoto.SITE.model_copy(update={"currency": "EUR"}), otomoto.read_list),
    "otomoto": (otomoto.SITE, otomoto.read_list),
    "schema.org": (Site(), schema_org.read_list),
}


@dataclass(frozen=True)
class Source:
    name: str
    kind: str
    site: Site

    @classmethod
    def of(cls, name: str, given: Site) -> "Source":
        kind = given.kind or (name if name in KINDS else "css" if given.card else "schema.org")
        usual = KINDS[kind][0]
        own = {key: getattr(given, key) for key in given.model_fields_set}
        selectors = {key: getattr(usual, key) | getattr(given, key) for key in ("fields", "details", "features")}
        source = cls(name, kind, usual.model_copy(update=own | selectors))
        try:
            source._check()
        except (InputError, soupsieve.SelectorSyntaxError, NotImplementedError) as error:
            raise InputError(f"revalue.toml, sources.{name}: {error}") from error
        return source

    @cached_property
    def hosts(self) -> frozenset[str]:
        urls = (*self.site.urls, self.site.group_url, self.site.detail_url)
        return frozenset(filter(None, [*(host_of(url) for url in urls if url), *map(str.lower, self.site.hosts)]))

    @cached_property
    def mapping(self) -> Mapping:
        """How the reader is to type this source's cells."""
        site = self.site
        columns = {
            name: {"from": name, "times": selector.times, "unit": selector.unit}
            for name, selector in (site.details | site.fields).items()
            if name not in ADVERT
        }
        spelling = site.model_dump(include={"currency", "decimal", "date_order", "features"})
        return Mapping.checked(basis="asking", columns=columns, **spelling)

    def read_list(self, soup: BeautifulSoup, url: str) -> Page | None:
        page = KINDS[self.kind][1](soup, url, self.site)
        if page is None:
            is_empty = css.total(soup, self.site) == 0 or (self.site.empty and soup.select_one(self.site.empty))
            return Page([]) if is_empty else None
        return replace(page, cards=[self._linked(card, url) for card in page.cards])

    def read_details(self, soup: BeautifulSoup, url: str) -> Page | None:
        cards = [css.read(soup, self.site.details)] if self.site.details else schema_org.cars(soup)
        return Page(cards[:1]) if cards and cards[0] else None

    def wants_details(self, card: Card) -> bool:
        if not ("id" in card if self.site.detail_url else "url" in card):
            return False
        lacking = not all(card.keys() & need for need in (("price",), *NEEDED_TO_VALUE))
        return bool(self.site.details) or self.site.detail_pages or (self.kind == "schema.org" and lacking)

    def detail_url(self, card: Card) -> str:
        return urljoin(self.site.urls[0], filled(self.site.detail_url, card)) if self.site.detail_url else card["url"]

    @staticmethod
    def _linked(card: Card, page_url: str) -> Card:
        url = css.absolute(page_url, card.get("url"))
        cells = {name: cell for name, cell in card.items() if name != "url"}
        return {"id": url, "url": url} | cells if url else cells

    def _check(self) -> None:
        site = self.site
        if not site.urls:
            raise InputError('give the searches to crawl, as in urls = ["https://…"].')
        allowed = [(url, ("low", "high")) for url in site.urls] + [(site.group_url, (*GROUP, "low", "high"))]
        for url, names in allowed:
            used = set(PLACEHOLDER.findall(url or ""))
            if url and (host_of(url) is None or used - set(names)):
                raise InputError(f"{url} must be an http or https address, with no {{…}} but {', '.join(names)}.")
            has_bands = len(site.bands) > 1 and list(site.bands) == sorted(set(site.bands))
            if used & {"low", "high"} and not (used >= {"low", "high"} and has_bands):
                raise InputError(f"{url} needs both {{low}} and {{high}}, and rising bands, as in bands = [0, 500000].")
        if self.kind == "css" and not (site.card and "price" in site.fields | site.details):
            raise InputError("give a card selector, and a selector for price under fields.")
        selectors = [site.next, site.total, *site.fields.values(), *site.details.values()]
        for text in filter(None, [site.card, site.empty, site.refusal, *(each.css for each in selectors if each)]):
            soupsieve.compile(text)
        _ = self.mapping


def choose(settings: Settings, wanted: str | None) -> list[Source]:
    """A source's name, the address of a search, or nothing for every source in the settings."""
    if wanted is None and settings.sources:
        return [Source.of(name, site) for name, site in settings.sources.items()]
    if wanted in settings.sources or wanted in KINDS:
        return [Source.of(wanted, settings.sources.get(wanted, Site()))]
    if wanted and (host := host_of(wanted)):
        kind = next((kind for kind in KINDS if kind in host.split(".")), "schema.org")
        return [Source.of(wanted, Site.checked(kind=kind, urls=[wanted]))]
    raise InputError(
        (f"There is no source '{wanted}'. " if wanted else "revalue.toml has no source. ")
        + f"Give one of {', '.join([*settings.sources, 'che168'])}, or the address of a search, "
        "or add a [sources.NAME] table to revalue.toml; see docs/crawling.md."
    )
