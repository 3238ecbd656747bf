"""JSON that a page carries, read without trusting its shape."""

import json
from collections.abc import Iterator
from typing import Any

import httpx
from bs4 import BeautifulSoup


def loaded(text: object) -> Any:
    try:
        return json.loads(str(text), strict=False)
    except (ValueError, RecursionError):
        return None


def scripts(soup: BeautifulSoup, css: str) -> Iterator[Any]:
    return (loaded(script.string) for script in soup.select(css))


def at(node: Any, *path: str) -> Any:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def listed(node: Any) -> list[Any]:
    return node if isinstance(node, list) else [] if node is None else [node]


def page_props(soup: BeautifulSoup) -> Any:
    """Of a Next.js page."""
    return at(next(scripts(soup, "script#__NEXT_DATA__"), None), "props", "pageProps")


def following_page(url: str, last: float) -> str | None:
    address = httpx.URL(url)
    number = int(page) if (page := address.params.get("page", "")).isdecimal() else 1
    return str(address.copy_set_param("page", number + 1)) if number < last else None


def marked(number: object, mark: object) -> str | None:
    """A number with its unit or currency, for the reader to convert or refuse."""
    return f"{number} {mark or ''}".strip() if isinstance(number, str | int | float) and number != "" else None
