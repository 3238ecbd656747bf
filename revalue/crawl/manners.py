"""Where a crawl may go, and how often."""

import time
from collections.abc import Callable
from importlib.metadata import version
from urllib.parse import urlsplit

from protego import Protego

from revalue.crawl.page import Lost, Stop
from revalue.settings.listings import Crawling

ROBOT = "revalue"
PORTS = {"http": 80, "https": 443}


def user_agent(settings: Crawling) -> str:
    return f"{ROBOT}/{version('revalue')} (used-car price crawler{'; ' * bool(settings.contact)}{settings.contact})"


def host_of(url: str) -> str | None:
    """With its port, unless that is the usual one. None for what is not a plain web address."""
    try:
        parts = urlsplit(url)
        # Browsers read a backslash as a slash, and so would see another host than this does.
        if parts.scheme not in PORTS or not parts.hostname or {"@", "\\"} & set(parts.netloc):
            return None
        return parts.hostname if parts.port in (None, PORTS[parts.scheme]) else f"{parts.hostname}:{parts.port}"
    except ValueError:
        return None


class Manners:
    def __init__(self, hosts: frozenset[str], settings: Crawling, robots_text: Callable[[str], str]) -> None:
        self._hosts, self._settings, self._robots_text = hosts, settings, robots_text
        self._robots: dict[str, Protego] = {}
        self._delays: dict[str, float] = {}
        self._last: dict[str, float] = {}

    def own_host(self, url: str) -> str:
        if (host := host_of(url)) is None or host not in self._hosts:
            raise Lost(f"{url} is off this source's hosts, and was not followed. If it is the site's, add it to hosts.")
        return host

    def permit(self, url: str) -> None:
        host, origin = self.own_host(url), "{}://{}".format(*urlsplit(url))
        if origin not in self._robots:
            robots = self._robots[origin] = Protego.parse(self._robots_text(f"{origin}/robots.txt"))
            rate = robots.request_rate(ROBOT)
            self._delays[host] = max(robots.crawl_delay(ROBOT) or 0, rate.seconds / rate.requests if rate else 0)
        if self._delays[host] > self._settings.max_wait_seconds:
            raise Stop(f"{origin}/robots.txt asks for {self._delays[host]:g} s a page, over crawl.max_wait_seconds.")
        if not self._robots[origin].can_fetch(url, ROBOT):
            raise Lost(f"robots.txt forbids {url}.")

    def take_turn(self, url: str) -> None:
        host = self.own_host(url)
        delay = max(self._settings.delay_seconds, self._delays.get(host, 0))
        if host in self._last and (wait := self._last[host] + delay - time.monotonic()) > 0:
            time.sleep(wait)
        self._last[host] = time.monotonic()
