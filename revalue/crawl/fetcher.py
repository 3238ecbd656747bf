"""Get one page's content: by plain HTTP if that shows it, else in the browser, and again if the site is busy."""

import logging
import time
from collections.abc import Callable
from itertools import count
from typing import TypeVar

from bs4 import BeautifulSoup

from revalue.crawl.answers import check_challenge, check_status
from revalue.crawl.browser import Browser
from revalue.crawl.manners import Manners
from revalue.crawl.page import Busy, Lost, Page, Stop, Unrecognised
from revalue.crawl.plain import Plain
from revalue.crawl.sources import Source
from revalue.errors import InputError
from revalue.settings.listings import Crawling

Parser = Callable[[BeautifulSoup, str], Page | None]
Found = TypeVar("Found")
log = logging.getLogger(__name__)


class Fetcher:
    def __init__(self, source: Source, settings: Crawling) -> None:
        self._site, self._settings = source.site, settings
        self._manners = Manners(source.hosts, settings, self._robots_text)
        self._plain, self._browser = Plain(settings, source.site.encoding), Browser(source.hosts, settings)
        self.rendered = 0

    def page(self, url: str, parse: Parser) -> Page:
        return self._retrying(lambda: self._once(url, parse))

    def close(self) -> None:
        self._plain.close()
        self._browser.close()

    def _retrying(self, attempt: Callable[[], Found]) -> Found:
        tries = count()
        while True:
            try:
                return attempt()
            except Busy as busy:
                tried = next(tries)
                if busy.wait > self._settings.max_wait_seconds:
                    raise Stop(f"{busy} The site asks for a wait of {busy.wait:,.0f} s.") from busy
                if tried == self._settings.retries:
                    if busy.throttled or busy.wait:
                        raise Stop(f"{busy} The site keeps asking for a wait; raise crawl.delay_seconds.") from busy
                    raise
                wait = max(busy.wait, min(self._settings.backoff_seconds * 2**tried, self._settings.max_wait_seconds))
                log.info("%s Trying again in %g s.", busy, round(wait, 1))
                time.sleep(wait)

    def _once(self, url: str, parse: Parser) -> Page:
        if self._site.browser == "always":
            return self._render(url, parse)
        url, response, html = self._plain.get(url, self._approach)
        check_status(url, response.status_code, html, response.headers.get("retry-after", ""))
        if page := self._parse(url, html, parse):
            return page
        unrecognised = f"{url} holds nothing that this source recognises."
        if self._site.browser == "never" or "<script" not in html.lower():
            raise Unrecognised(unrecognised)
        try:
            return self._render(url, parse)
        except InputError as no_browser:
            raise Unrecognised(f"{unrecognised} It may need a browser. {no_browser}") from no_browser

    def _render(self, url: str, parse: Parser) -> Page:
        self._approach(url)
        for address, status, html in self._browser.snapshots(url):
            if status not in (0, 200):
                # Only plain HTTP shows Retry-After, so a throttled browser waits a good while.
                check_status(url, status, html, f"{15 * self._settings.backoff_seconds:.0f}" * (status == 429))
            self._manners.permit(address)
            if page := self._parse(address, html, parse):
                self.rendered += 1
                return page
        raise Unrecognised(f"{url} holds nothing that this source recognises, even in a browser.")

    def _parse(self, url: str, html: str, parse: Parser) -> Page | None:
        soup = BeautifulSoup(html, "lxml")
        if self._site.refusal and soup.select_one(self._site.refusal):
            raise Stop(f"{url} is the site's refusal page.")
        page = parse(soup, url)
        if page is None:
            check_challenge(url, html)  # before any browser sees it: running a challenge would be working round it
        return page

    def _approach(self, url: str) -> None:
        self._manners.permit(url)
        self._manners.take_turn(url)

    def _robots_text(self, url: str) -> str:
        def attempt() -> str:
            _, response, text = self._plain.get(url, self._manners.take_turn)
            if response.status_code in (404, 410):
                return ""
            check_status(url, response.status_code, text, response.headers.get("retry-after", ""))
            return text

        try:
            return self._retrying(attempt)
        except Lost as lost:
            raise Stop(f"{lost} Without robots.txt, nothing is crawled.") from lost
