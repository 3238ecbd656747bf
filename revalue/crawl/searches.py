"""The searches that cover a site, or only some groups of its cars."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from urllib.parse import quote

from revalue.crawl.page import Card
from revalue.fields import GROUP
from revalue.reading.text import fold
from revalue.settings.listings import Site

PLACEHOLDER = re.compile(r"\{(\w+)\}")


def filled(template: str, values: Mapping[str, object]) -> str:
    return PLACEHOLDER.sub(
        lambda name: quote(str(values[name[1]]), safe="") if name[1] in values else name[0], template
    )


@dataclass(frozen=True)
class Search:
    template: str
    low: int = 0
    high: int = 0

    @property
    def url(self) -> str:
        return filled(self.template, {"low": self.low, "high": self.high})

    @property
    def halves(self) -> tuple["Search", ...]:
        """They share their middle, so that no car is lost whether or not the site includes a band's ends."""
        middle = (self.low + self.high) // 2
        return (replace(self, high=middle), replace(self, low=middle)) if middle > self.low else ()


class Groups:
    """Each is a maker, body, class and propulsion. An unknown one is empty."""

    def __init__(self, groups: list[tuple[str, ...]]) -> None:
        self.named = [dict(zip(GROUP, group, strict=True)) for group in groups]
        self._seen_through: dict[tuple[str, ...], set[tuple[str, ...]]] = {}

    def may_hold(self, card: Card) -> bool:
        """Judged by as much of its group as the card shows."""
        shown = tuple(name for name in GROUP if name in card)
        if shown not in self._seen_through:
            self._seen_through[shown] = {tuple(fold(group[name]) for name in shown) for group in self.named}
        return tuple(fold(card[name]) for name in shown) in self._seen_through[shown]


def searches(site: Site, groups: Groups | None) -> list[Search]:
    found = []
    by_group = [filled(site.group_url, group) for group in groups.named] if groups and site.group_url else None
    for template in dict.fromkeys(by_group or site.urls):
        edges = (site.bands[0], site.bands[-1]) if by_group and site.bands else site.bands
        found += [Search(template, *band) for band in pairwise(edges)] if "{low}" in template else [Search(template)]
    return found
