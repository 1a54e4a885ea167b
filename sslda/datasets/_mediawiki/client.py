"""An HTTP client for the MediaWiki Action API, with continuation, retries and a cache.

See https://www.mediawiki.org/wiki/API:Continue and Manual:Maxlag_parameter on the same site.
"""

import functools
import gzip
import hashlib
import json
import os
import re
import ssl
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from io import BytesIO
from pathlib import Path
from time import sleep
from typing import Any
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, ResponseError

from sslda import __version__
from sslda._atomic import remove_abandoned, replacing
from sslda._validation import check_integer, check_real

Reply = dict[str, Any]

_MAX_WAIT_SECONDS = 600
_MAX_REDIRECTS = 10
# MediaWiki's own limit is 8 MiB, before escapes.
_MAX_REPLY_BYTES = 128 * 2**20
_TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
_TRANSIENT_CODES = ("maxlag", "ratelimited", "readonly", "internal_api_error")
_GZIP_ERRORS = (OSError, EOFError, zlib.error)
_URL_HINT = "api_url must be the http or https address of a wiki's api.php"
_RATE_LIMITS = ("HTTP 429", "ratelimited")
_AGENT_HINT = (
    ' Set user_agent to your project and contact address, such as "MyStudy/1.0 (me@example.org)":'
    " Wikimedia's sites allow far more requests with one."
)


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
        self.url = _check_url(url)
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
        self._lacks_contact = re.search(r"@|://|User:", agent) is None
        self._has_hinted = False
        agent = f"{agent} sslda/{__version__}".strip()
        self._headers = urllib3.make_headers(user_agent=agent, accept_encoding="gzip")
        self._timeout = float(timeout)
        self._maxlag = "" if maxlag is None else f"&maxlag={maxlag}"
        self._retry = urllib3.Retry(
            max_retries, status_forcelist=_TRANSIENT_STATUSES, backoff_factor=1, backoff_max=60
        )
        self._pool_for = functools.cache(_connection_pool)
        self._cache_dir = None if cache_dir is None else Path(cache_dir).expanduser()
        if self._cache_dir:
            self._cache_dir.mkdir(parents=True, exist_ok=True)
            remove_abandoned(self._cache_dir)

    def query(self, **parameters: object) -> Iterator[Reply]:
        """Yield a query's replies, to the end of its continuation."""
        common = {"action": "query", "format": "json", "formatversion": 2, "curtimestamp": 1}
        continuation, seen = {"continue": ""}, set()
        while continuation:
            query = urlencode(common | parameters | continuation)
            if query in seen:
                raise ValueError(
                    f"{self.url} keeps asking to continue from {continuation}. A proxy may be "
                    "dropping parameters, or a page is larger than the wiki lets its API return."
                )
            seen.add(query)
            reply = self._get_cached(f"{self.url}?{query}")
            continuation = reply.get("continue", {})
            yield reply

    def _get_cached(self, url: str) -> Reply:
        if self._cache_dir is None:
            return self._get_with_retries(url)
        path = self._cache_dir / f"{hashlib.sha256(url.encode()).hexdigest()}.json.gz"
        with suppress(ValueError, *_GZIP_ERRORS):  # absent, or damaged by gzip's checksum
            if _is_api_reply(reply := json.loads(gzip.decompress(path.read_bytes()))):
                return reply
        reply = self._get_with_retries(url)
        with replacing(path, tidy=False) as file:
            file.write(gzip.compress(json.dumps(reply).encode(), compresslevel=3))
        return reply

    def _get_with_retries(self, url: str) -> Reply:
        # The loop is not urllib3's, as MediaWiki reports lag in the body of a 200 response.
        retry = self._retry
        while True:
            wait = 0.0
            try:
                with self._open(url + self._maxlag) as response:
                    wait = _retry_after(response.headers)
                    return self._parse(self._read(response))
            except HTTPError as error:
                cause = _root_cause(error)
                is_limited = self._lacks_contact and str(cause).startswith(_RATE_LIMITS)
                hint = _AGENT_HINT if is_limited else ""
                if isinstance(cause, ssl.SSLCertVerificationError):
                    raise ConnectionError(
                        f"{self.url} has a certificate that is not trusted: {cause}. For a private "
                        "authority, name its certificate in the SSL_CERT_FILE environment variable."
                    ) from error
                if not retry.total or wait > _MAX_WAIT_SECONDS:
                    asked = f" It asks to wait {wait:g} s." if wait > 0 else ""
                    raise ConnectionError(
                        f"Gave up on {self.url} at try {len(retry.history) + 1}: {cause}.{asked} "
                        "Check the address, try later, or raise timeout or max_retries. With "
                        f"cache_dir, the same call goes on from where it stopped.{hint}"
                    ) from error
                retry = retry.increment("GET", url, error=error)
            seconds = max(wait, retry.get_backoff_time(), 1)  # the first backoff is 0
            self._wait(seconds, cause, hint)

    def _wait(self, seconds: float, cause: BaseException, hint: str) -> None:
        # Not a warning, which Python shows only once, and which a filter may turn into an error.
        advice = "" if self._has_hinted else hint
        print(f"{self.url}: {cause}. Waiting {seconds:g} s.{advice}", file=sys.stderr, flush=True)
        self._has_hinted |= bool(hint)
        sleep(seconds)

    def _open(self, url: str) -> urllib3.BaseHTTPResponse:
        """Follow redirects, each through its own proxy, and to HTTP or HTTPS only."""
        for n_redirects in range(_MAX_REDIRECTS + 1):
            scheme, host = urlsplit(url)[:2]
            if scheme not in ("http", "https"):
                raise ResponseError(f"unknown url type: {scheme}")
            response = self._pool_for(scheme, host).request(
                "GET",
                url,
                headers=self._headers,
                timeout=self._timeout,
                retries=False,
                redirect=False,
                preload_content=False,
            )
            location = response.get_redirect_location()
            url = urljoin(url, location or "")
            is_remote = urlsplit(url).scheme in ("http", "https", "ftp")
            if not (location and is_remote) or n_redirects == _MAX_REDIRECTS:
                break
            response.close()
        return response

    def _read(self, response: urllib3.BaseHTTPResponse) -> bytes:
        status = f"HTTP {response.status} {response.reason}"
        if response.status in self._retry.status_forcelist:
            raise ResponseError(status)
        if response.status >= 300:
            fix = f"{_URL_HINT}."
            if response.status in (401, 403):
                fix = "The wiki must be public, and may want your contact address in user_agent."
            raise ValueError(f"{self.url} answered {status}. {fix}")
        # urllib3's own decoder accepts gzip data that is cut short.
        body = response.read(_MAX_REPLY_BYTES + 1, decode_content=False)
        if response.headers.get("Content-Encoding") == "gzip" and len(body) <= _MAX_REPLY_BYTES:
            try:
                body = gzip.GzipFile(fileobj=BytesIO(body)).read(_MAX_REPLY_BYTES + 1)
            except _GZIP_ERRORS as error:
                raise ResponseError(str(error)) from None
        if len(body) > _MAX_REPLY_BYTES:
            raise ValueError(f"{self.url} sent over {_MAX_REPLY_BYTES:,} bytes. {_URL_HINT}.")
        return body

    def _parse(self, body: bytes) -> Reply:
        try:
            reply = json.loads(body)
        except ValueError:
            if body.lstrip()[:1] in (b"", b"{"):
                raise ResponseError("the reply was cut short") from None
            reply = None
        if isinstance(reply, dict) and isinstance(reply.get("error"), dict):
            code = str(reply["error"].get("code"))
            reason = f"{code} ({reply['error'].get('info')})"
            if code.startswith(_TRANSIENT_CODES):
                raise ResponseError(reason)
            fix = " Export a private wiki, and use read_mediawiki_export."
            raise ValueError(
                f"{self.url} refused the query: {reason}.{fix if code == 'readapidenied' else ''}"
            )
        if not _is_api_reply(reply):
            raise ValueError(
                f"{self.url} did not answer as MediaWiki's API does, but with {body[:80]!r}. "
                f"{_URL_HINT}, which its page Special:Version lists."
            )
        return reply


def _check_url(url: object) -> str:
    """Return the API's address, with its path percent-encoded."""
    if isinstance(url, str) and re.fullmatch(r"(?i)https?://[^/@?#\s]+(/[^?#\s]*)?", url):
        with suppress(ValueError):  # of a bad port or a bad IPv6 address
            parts = urlsplit(url)
            if url.isprintable() and parts.hostname and parts.port != 0:
                return parts._replace(path=quote(parts.path, safe="/%:@~")).geturl()
    without_password = re.sub(r"//[^/]*@", "//...@", repr(url))
    raise ValueError(
        f'{_URL_HINT}, with no query or login, such as "https://wiki.example.org/w/api.php", '
        f"not {without_password:.200}."
    )


def _connection_pool(scheme: str, host: str) -> urllib3.PoolManager:
    """Apply the system's proxy settings, which urllib3 does not read."""
    proxy = getproxies().get(scheme)
    if not proxy or proxy_bypass(host):
        return urllib3.PoolManager()
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    login = unquote(urlsplit(proxy).netloc.rpartition("@")[0]) or None
    return urllib3.ProxyManager(proxy, proxy_headers=urllib3.make_headers(proxy_basic_auth=login))


def _retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds to wait. Unlike in Retry, a date counts from the server's own time."""
    value = headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    with suppress(ValueError, TypeError, OverflowError):
        then, now = parsedate_to_datetime(value), parsedate_to_datetime(headers.get("Date", ""))
        return (then - now).total_seconds()
    return 0.0


def _root_cause(error: BaseException) -> BaseException:
    """Return the socket's error, which urllib3 keeps as a cause or as an argument."""
    for inner in (error.__cause__, *error.args):
        if isinstance(inner, BaseException):
            return _root_cause(inner)
    return error


def _is_api_reply(reply: object) -> bool:
    return isinstance(reply, dict) and bool(reply.keys() & {"query", "continue", "batchcomplete"})
