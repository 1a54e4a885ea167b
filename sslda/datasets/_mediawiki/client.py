"""Polite queries of the MediaWiki Action API: retries, continuation and the cache."""

import gzip
import json
import os
import re
import ssl
import zlib
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from importlib.metadata import PackageNotFoundError, version
from io import BytesIO
from time import sleep
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, urlencode, urlsplit

from sslda._validation import check_integer, check_real
from sslda.datasets._mediawiki.reply_cache import ReplyCache

Reply = dict[str, Any]

_MAX_WAIT_SECONDS = 600
_MAX_BACKOFF_SECONDS = 60
# MediaWiki's own limit is 8 MiB, before escapes.
_MAX_REPLY_BYTES = 128 * 2**20
_PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
_PASSING_CODES = ("maxlag", "ratelimited", "readonly", "internal_api_error")
_URL_HINT = "api_url must be the http or https address of a wiki's api.php"


class _TryAgainError(Exception):
    """A failure that may pass, with the seconds that the server asked to wait."""

    def __init__(self, reason: str, headers: Message | None = None) -> None:
        super().__init__(reason)
        self.wait = 0.0 if headers is None else _retry_after(headers)


def _retry_after(headers: Message) -> float:
    value = headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    with suppress(ValueError, TypeError, OverflowError):
        then, now = parsedate_to_datetime(value), parsedate_to_datetime(headers.get("Date", ""))
        return (then - now).total_seconds()
    return 0.0


def _check_url(url: Any) -> None:
    if isinstance(url, str) and re.fullmatch(r"(?i)https?://[^/@?#\s]+(/[^?#\s]*)?", url):
        with suppress(ValueError):  # of a bad port or a bad IPv6 address
            if url.isprintable() and urlsplit(url).hostname and urlsplit(url).port != 0:
                return
    without_password = re.sub(r"//[^/]*@", "//...@", repr(url))
    raise ValueError(
        f'{_URL_HINT}, with no query or login, such as "https://wiki.example.org/w/api.php", '
        f"not {without_password:.200}."
    )


def _http_opener() -> request.OpenerDirector:
    """Return an opener that, unlike urllib's own, cannot be redirected to FTP."""
    opener = request.OpenerDirector()
    for handler in (
        request.ProxyHandler,
        request.HTTPHandler,
        request.HTTPSHandler,
        request.UnknownHandler,
        request.HTTPRedirectHandler,
        request.HTTPDefaultErrorHandler,
        request.HTTPErrorProcessor,
    ):
        opener.add_handler(handler())
    return opener


def _own_agent() -> str:
    try:
        return f"sslda/{version('sslda')}"
    except PackageNotFoundError:  # run from a checkout
        return "sslda"


def _is_answer(reply: Any) -> bool:
    return isinstance(reply, dict) and bool(reply.keys() & {"query", "continue", "batchcomplete"})


class Client:
    """One wiki's API, asked one request at a time."""

    def __init__(
        self,
        url: str,
        *,
        cache_dir: str | os.PathLike[str] | None,
        user_agent: str | None,
        timeout: float,
        max_retries: int,
        maxlag: int | None,
    ) -> None:
        _check_url(url)
        check_real("timeout", timeout, 0.001, 86_400)
        check_integer("max_retries", max_retries, 0)
        if maxlag is not None:
            check_integer("maxlag", maxlag, 0)
        agent = "" if user_agent is None else user_agent
        if not (isinstance(agent, str) and agent.isascii() and agent.isprintable()):
            raise ValueError(
                'user_agent must be one line of ASCII, such as "MyStudy/1.0 (me@example.org)", '
                f"not {user_agent!r}."
            )
        parts = urlsplit(url)
        self.url = parts._replace(path=quote(parts.path, safe="/%:@~")).geturl()
        self._headers = {
            "User-Agent": f"{agent} {_own_agent()}".strip(),
            "Accept-Encoding": "gzip",
        }
        self._timeout = float(timeout)
        self._max_retries = max_retries
        self._maxlag = "" if maxlag is None else f"&maxlag={maxlag}"
        self._cache = None if cache_dir is None else ReplyCache(cache_dir)
        self._opener = _http_opener()

    def query(self, **parameters: Any) -> Iterator[Reply]:
        """Yield a query's replies, to the end of its continuation."""
        common = {"action": "query", "format": "json", "formatversion": 2, "curtimestamp": 1}
        place, seen = {"continue": ""}, set()
        while place:
            query = urlencode(common | parameters | place)
            if query in seen:
                raise ValueError(
                    f"{self.url} keeps asking to continue from {place}. A proxy may be dropping "
                    "parameters, or a page is larger than the wiki lets its API return."
                )
            seen.add(query)
            reply = self._get(f"{self.url}?{query}")
            place = reply.get("continue", {})
            yield reply

    def _get(self, url: str) -> Reply:
        reply: Any = self._cache.get(url) if self._cache else None
        if not _is_answer(reply):
            reply = self._get_with_retries(url + self._maxlag)
            if self._cache:
                self._cache.put(url, reply)
        return reply

    def _get_with_retries(self, url: str) -> Reply:
        tries = 0
        while True:
            try:
                return self._parse(*self._download(url))
            except _TryAgainError as failure:
                tries += 1
                if tries > self._max_retries or failure.wait > _MAX_WAIT_SECONDS:
                    asked = f" It asks to wait {failure.wait:g} s." if failure.wait > 0 else ""
                    raise ConnectionError(
                        f"Gave up on {self.url} at try {tries}: {failure}.{asked} Check the "
                        "address, try later, or raise timeout or max_retries. With cache_dir, "
                        "the same call goes on from where it stopped."
                    ) from failure
                sleep(max(failure.wait, min(2 ** (tries - 1), _MAX_BACKOFF_SECONDS)))

    def _download(self, url: str) -> tuple[bytes, Message]:
        try:
            asked = request.Request(url, headers=self._headers)
            with self._opener.open(asked, timeout=self._timeout) as response:
                body, headers = response.read(_MAX_REPLY_BYTES + 1), response.headers
            if headers.get("Content-Encoding") == "gzip" and len(body) <= _MAX_REPLY_BYTES:
                body = gzip.GzipFile(fileobj=BytesIO(body)).read(_MAX_REPLY_BYTES + 1)
        except HTTPError as error:
            error.close()
            status = f"HTTP {error.code} {error.reason}"
            if error.code in _PASSING_STATUSES:
                raise _TryAgainError(status, error.headers) from error
            fix = f"{_URL_HINT}."
            if error.code in (401, 403):
                fix = "The wiki must be public, and may want your contact address in user_agent."
            raise ValueError(f"{self.url} answered {status}. {fix}") from error
        except (OSError, HTTPException, EOFError, zlib.error) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise ConnectionError(
                    f"{self.url} has a certificate that is not trusted: {cause}. For a private "
                    "authority, name its certificate in the SSL_CERT_FILE environment variable."
                ) from error
            raise _TryAgainError(str(cause) or type(error).__name__) from error
        if len(body) > _MAX_REPLY_BYTES:
            raise ValueError(f"{self.url} sent over {_MAX_REPLY_BYTES:,} bytes. {_URL_HINT}.")
        return body, headers

    def _parse(self, body: bytes, headers: Message) -> Reply:
        try:
            reply = json.loads(body)
        except ValueError as error:
            if body.lstrip()[:1] in (b"", b"{"):
                raise _TryAgainError("the reply was cut short") from error
            reply = None
        if isinstance(reply, dict) and isinstance(reply.get("error"), dict):
            code = str(reply["error"].get("code"))
            reason = f"{code} ({reply['error'].get('info')})"
            if code.startswith(_PASSING_CODES):
                raise _TryAgainError(reason, headers)
            fix = " Export a private wiki, and use read_mediawiki_export."
            raise ValueError(
                f"{self.url} refused the query: {reason}.{fix if code == 'readapidenied' else ''}"
            )
        if not _is_answer(reply):
            raise ValueError(
                f"{self.url} did not answer as MediaWiki's API does, but with {body[:80]!r}. "
                f"{_URL_HINT}, which its page Special:Version lists."
            )
        return reply
