"""What a site's answer means: a page, a request to wait, or a refusal."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from revalue.crawl.page import Busy, Lost, Stop

REFUSALS = (401, 402, 403, 407, 451)
_CHALLENGE = re.compile(
    r"captcha|cf[-_]chl|challenge-platform|datadome|just a moment|access denied|unusual traffic"
    r"|you are (a )?human|(you|not) a robot|安全验证|人机验证|访问验证",
    re.IGNORECASE,
)


def check_status(url: str, status: int, html: str, retry_after: str = "") -> None:
    if status in REFUSALS:
        raise Stop(f"The site refused {url} (HTTP {status}).")
    if status in (408, 429) or status >= 500:
        check_challenge(url, html)
        raise Busy(f"{url} gave HTTP {status}.", _seconds(retry_after), throttled=status == 429)
    if status != 200:
        raise Lost(f"{url} gave HTTP {status}.")


def check_challenge(url: str, html: str) -> None:
    """Only for pages with no listings: ordinary ones often carry a captcha for their contact form."""
    if found := _CHALLENGE.search(html):
        raise Stop(f"{url} is a challenge or refusal page (it says '{found[0]}').")


def _seconds(retry_after: str) -> float:
    if retry_after.strip().isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError):
        return 0
