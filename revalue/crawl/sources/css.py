"""Any site, by the CSS selectors in its settings."""

import re
from urllib.parse import urldefrag, urljoin

from bs4 import BeautifulSoup, Tag

from revalue.crawl.page import Card, Page, card
from revalue.settings.listings import Selector, Site


def read_list(soup: BeautifulSoup, url: str, site: Site) -> Page | None:
    cards = [cells for tag in soup.select(site.card) if (cells := read(tag, site.fields))]
    return paged(cards, soup, url, site)


def paged(cards: list[Card], soup: BeautifulSoup, url: str, site: Site) -> Page | None:
    return Page(cards, absolute(url, pick(soup, site.next, "href")), total(soup, site)) if cards else None


def read(tag: Tag, selectors: dict[str, Selector]) -> Card:
    """Empty unless the page itself gave something."""
    cells = card(**{name: pick(tag, each, "href" if name == "url" else None) for name, each in selectors.items()})
    return cells if any(selectors[name].value is None for name in cells) else {}


def pick(tag: Tag, selector: Selector, usual_attribute: str | None = None) -> str | None:
    if selector.value is not None:
        return selector.value
    attribute = selector.attribute or usual_attribute
    for found in tag.css.iselect(selector.css) if selector.css else [tag]:
        text = " ".join((" ".join(found.get_attribute_list(attribute)) if attribute else found.get_text(" ")).split())
        if selector.extract:
            text = match[1] if (match := selector.extract.search(text)) else ""
        if text:
            return text
    return None


def total(soup: BeautifulSoup, site: Site) -> int | None:
    number = re.search(r"\d+(?:[., ']\d{3})*", (site.total and pick(soup, site.total)) or "")
    return int(re.sub(r"\D", "", number[0])) if number else None


def absolute(page_url: str, link: str | None) -> str | None:
    try:
        url = urldefrag(urljoin(page_url, link)).url if link else ""
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None
