"""Pages by plain HTTP, within the size and time limits."""

import time
from collections.abc import Callable
from urllib.parse import urljoin

import httpx
from bs4.dammit import UnicodeDammit

from revalue.crawl.manners import user_agent
from revalue.crawl.page import Busy, Lost
from revalue.settings.listings import Crawling

MAX_REDIRECTS = 5


class Plain:
    def __init__(self, settings: Crawling, encoding: str | None) -> None:
        self._settings, self._encoding = settings, encoding
        headers = {"User-Agent": user_agent(settings)}
        self._client = httpx.Client(headers=headers, timeout=settings.page_seconds, trust_env=False)

    def get(self, url: str, before: Callable[[str], None]) -> tuple[str, httpx.Response, str]:
        """The last address, its response and its text. `before` is asked of each address on the way."""
        for _ in range(MAX_REDIRECTS + 1):
            before(url)
            deadline = time.monotonic() + self._settings.page_seconds
            try:
                with self._client.stream("GET", url) as response:
                    if not response.has_redirect_location:
                        return url, response, self._text(response, deadline)
                    url = urljoin(url, response.headers["location"])
            except httpx.TransportError as error:
                raise Busy(f"{url} did not answer ({error or type(error).__name__}).") from error
            except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                raise Lost(f"{url} cannot be read ({error}).") from error
        raise Lost(f"{url} redirects more than {MAX_REDIRECTS} times.")

    def close(self) -> None:
        self._client.close()

    def _text(self, response: httpx.Response, deadline: float) -> str:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            check_size(str(response.url), len(body), self._settings)
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("it took longer than crawl.page_seconds")
        stated = [*filter(None, [self._encoding, response.charset_encoding])]
        return UnicodeDammit(bytes(body), stated, is_html=True, user_encodings=["utf-8"]).unicode_markup or ""


def check_size(url: str, size: int, settings: Crawling) -> None:
    if size > settings.max_page_mb * 1e6:
        raise Lost(f"{url} is larger than crawl.max_page_mb ({settings.max_page_mb:g} MB).")
