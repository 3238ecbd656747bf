"""Pages by headless Chromium, which starts on first use and can reach only the source's own hosts."""

import os
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from revalue.crawl.manners import PORTS, user_agent
from revalue.crawl.page import Busy, Stop
from revalue.crawl.plain import check_size
from revalue.errors import InputError
from revalue.settings.listings import Crawling

PROGRAMS = {
    "chromium": ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"),
    "chromedriver": ("chromedriver",),
}
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--disable-auto-reload",
    "--no-proxy-server",
    "--blink-settings=imagesEnabled=false",
)
POLL_SECONDS = 0.1
_SNAPSHOT = """return [location.href, performance.getEntriesByType('navigation')[0].responseStatus,
    document.documentElement.outerHTML.slice(0, arguments[0]).toWellFormed()]"""


def find(program: str, settings: Crawling) -> str:
    given = getattr(settings, program)
    if found := next(filter(None, map(shutil.which, [str(given)] if given else PROGRAMS[program])), None):
        return found
    raise InputError(
        f"Cannot find {given or program}. Install Chromium and its driver (on Debian: apt-get install chromium "
        "chromium-driver), or give their paths as crawl.chromium and crawl.chromedriver in revalue.toml."
    )


class Browser:
    def __init__(self, hosts: frozenset[str], settings: Crawling) -> None:
        self._hosts, self._settings = hosts, settings
        self._driver: Any = None

    def snapshots(self, url: str) -> Iterator[tuple[str, int, str]]:
        """The page's address, status and HTML, again and again while its scripts may still be filling it."""
        from selenium.common import WebDriverException
        from urllib3.exceptions import HTTPError

        self._driver = self._driver or self._start()
        try:
            self._driver.get(url)
            deadline = time.monotonic() + self._settings.script_seconds
            while time.monotonic() < deadline:
                address, status, html = self._driver.execute_script(_SNAPSHOT, self._settings.max_page_mb * 1e6 + 1)
                check_size(url, len(html), self._settings)
                yield address, status, html
                time.sleep(POLL_SECONDS)
        except (WebDriverException, HTTPError) as error:
            # A script that never ends holds up the driver too, so the browser cannot be asked to quit.
            with suppress(ProcessLookupError):
                os.kill(self._driver.capabilities["goog:processID"], signal.SIGKILL)
            self.close()
            raise Busy(f"{url} did not load in Chromium ({str(error).splitlines()[0]}).") from error

    def close(self) -> None:
        if self._driver:
            self._driver.quit()
            self._driver = None

    def _start(self) -> Any:
        from selenium.common import WebDriverException
        from selenium.webdriver import Chrome, ChromeOptions, ChromeService

        options, settings = ChromeOptions(), self._settings
        options.binary_location = find("chromium", settings)
        own = [host if ":" in host else f"{host}:{port}" for host in self._hosts for port in PORTS.values()]
        only_own = ", ".join([*(f"MAP {host} {host}" for host in own), "MAP * ~NOTFOUND"])
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        for flag in (*FLAGS, f"--user-agent={user_agent(settings)}", f"--host-resolver-rules={only_own}"):
            options.add_argument(flag)
        if as_root:
            options.add_argument("--no-sandbox")
        options.add_experimental_option("prefs", {"download_restrictions": 3})  # none at all
        options.timeouts = dict.fromkeys(("pageLoad", "script"), int(1000 * settings.page_seconds))
        try:
            # Naming the driver keeps Selenium from downloading one, and from reporting its use.
            driver: Any = Chrome(options, ChromeService(find("chromedriver", settings)))
        except WebDriverException as error:
            raise Stop(f"Chromium did not start; is its driver of the same version? {error.msg}") from error
        driver.command_executor.client_config.timeout = settings.page_seconds + 1
        return driver
