"""Fetching a file from a host that limits requests, or that fails now and then."""

import logging
from typing import TYPE_CHECKING

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

TIMEOUT = 30  # seconds without a byte
LONGEST_WAIT = 900  # seconds
BUSY = (408, 429, 500, 502, 503, 504)
TRANSFERS = 3
log = logging.getLogger("kids_emu")


class HostBusy(Exception):
    """The error raised when a host answers, but will not serve the file now."""


class _Retry(Retry):
    """urllib3's retries, which say why they wait, and do not wait for hours."""

    def sleep(self, response: "BaseHTTPResponse | None" = None) -> None:
        """Log the wait before the next attempt, or give up if it is above `LONGEST_WAIT`."""
        if response is not None:
            wait = self.get_retry_after(response) or self.get_backoff_time()
            if wait > LONGEST_WAIT:
                raise HostBusy(f"HTTP {response.status}, and it asks for {wait / 60:.0f} minutes")
            log.warning(
                "The host is busy (HTTP %d). Trying again in %.0f s.", response.status, wait
            )
        super().sleep(response)


def fetch(url: str) -> bytes:
    """Return the content at `url`, waiting between attempts for as long as the host asks.

    It raises `HostBusy` if the host keeps declining, and `OSError` for any other failure.
    """
    # Without a Retry-After, the waits double, and add up to a minute.
    retry = _Retry(
        total=7, connect=2, read=2, backoff_factor=0.5, status_forcelist=BUSY, raise_on_status=False
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        for _ in range(TRANSFERS):
            response = session.get(url, timeout=TIMEOUT, stream=True)
            if response.status_code in BUSY:
                raise HostBusy(f"HTTP {response.status_code}")
            response.raise_for_status()
            try:
                return response.content
            except requests.RequestException as error:  # `Retry` sees only as far as the headers
                broken = error
    raise broken
