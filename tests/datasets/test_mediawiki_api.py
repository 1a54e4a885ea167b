"""The API's client against a mock on loopback: failures, the cache, and recorded replies."""

import gzip
import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
from conftest import DATA, present

from sslda.datasets import fetch_mediawiki
from sslda.datasets._mediawiki import api
from sslda.datasets._mediawiki import client as _mediawiki_client

SERVER_TIME = "2021-01-01T00:00:00Z"


def answer(asked):
    """Answer as a wiki in which the title "Page 7" has the id 7, and two edits."""
    if "meta" in asked:
        return {"query": {"namespaces": {"6": {"id": 6, "name": "Datei", "canonical": "File"}}}}
    names = asked.get("titles") or asked["pageids"]
    numbers = [int(name.removeprefix("Page ")) for name in names.split("|")]
    assert len(numbers) <= 50
    pages = [{"pageid": number, "ns": 0, "title": f"Page {number}"} for number in numbers]
    for page in pages if "revisions" in asked.get("prop", "") else []:
        slots = {"main": {"content": f"Text {page['pageid']}"}}
        page["revisions"] = [
            {"revid": 2, "timestamp": "2020-12-31T00:00:00Z", "user": "A", "slots": slots},
            {"revid": 1, "timestamp": "2020-12-22T00:00:00Z", "userhidden": True},
        ]
    return {"curtimestamp": SERVER_TIME, "query": {"pages": pages}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        wiki = self.server
        asked = dict(parse_qsl(urlsplit(self.path).query))
        wiki.requests.append(asked)
        wiki.last_headers = self.headers
        fault = wiki.faults.pop(0) if wiki.faults else None
        if fault == "stall":
            wiki.is_closing.wait()
        if fault in ("stall", "hang up"):
            return
        status, headers, body = fault or (200, {}, wiki.answer(asked))
        if isinstance(body, dict):
            body = gzip.compress(json.dumps(body).encode())
            headers = {"Content-Encoding": "gzip", **headers}
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def wiki(monkeypatch):
    """Serve `faults`, one a request, and then `answer`. The client's `waits` take no time."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/api.php"
        server.answer, server.faults, server.requests, server.waits = answer, [], [], []
        server.is_closing = threading.Event()
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(_mediawiki_client, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.is_closing.set()
        server.shutdown()


def api_error(code, **headers):
    return 200, headers, {"error": {"code": code, "info": "Details."}}


def test_batches_headers_and_the_servers_time(wiki, capsys):
    titles = pd.Series([f"Page {number}" for number in range(60, 0, -1)])
    articles = fetch_mediawiki(wiki.url, titles, user_agent="Study/1 (a@example.org)", verbose=1)
    assert articles["title"].tolist() == titles.tolist()
    assert articles["content"].tolist() == titles.str.replace("Page", "Text").tolist()
    assert (articles["as_of"] == pd.Timestamp(SERVER_TIME)).all()
    assert articles.loc[0, ["age_days", "edits", "authors"]].tolist() == [10, 2, 1]
    assert articles["namespaces"][0] == {"Datei": 6, "File": 6}
    assert wiki.last_headers["User-Agent"].startswith("Study/1 (a@example.org) sslda")
    assert wiki.last_headers["Accept-Encoding"] == "gzip"
    assert {asked["maxlag"] for asked in wiki.requests} == {"5"}
    assert "60/60" in capsys.readouterr().err


def test_no_titles_give_an_empty_table(wiki):
    empty = fetch_mediawiki(wiki.url, [], maxlag=None)
    assert empty.empty
    assert "maxlag" not in wiki.requests[0]
    assert empty.dtypes.equals(fetch_mediawiki(wiki.url, ["Page 1"]).dtypes)


DATES = {"Date": "Fri, 01 Jan 2021 00:00:00 GMT", "Retry-After": "Fri, 01 Jan 2021 00:00:40 GMT"}
PASSING = {
    "maxlag": (api_error("maxlag", **{"Retry-After": 7}), 7),
    "rate limit": (api_error("ratelimited"), 1),
    "database": (api_error("internal_api_error_DBQueryError"), 1),
    "429": ((429, {"Retry-After": 30}, b""), 30),
    "a date": ((503, DATES, b""), 40),
    "no date": ((502, {"Retry-After": "soon"}, b"<html>"), 1),
    "cut JSON": ((200, {"Content-Length": 99}, b'{"query": '), 1),
    "cut gzip": ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"{}")[:-4]), 1),
    "hang up": ("hang up", 1),
}


@pytest.mark.parametrize("name", PASSING)
def test_a_passing_failure_is_waited_out(name, wiki):
    fault, wait = PASSING[name]
    wiki.faults = [None, fault]
    assert fetch_mediawiki(wiki.url, ["Page 1"])["content"].tolist() == ["Text 1"]
    assert wiki.waits == [wait]


@pytest.mark.parametrize("fault", ["429", "rate limit"])
@pytest.mark.parametrize(("agent", "hints"), [(None, 1), ("Study", 1), ("S (a@example.org)", 0)])
def test_waits_are_shown_and_the_first_asks_for_a_contact(fault, agent, hints, wiki, capsys):
    wiki.faults = [PASSING[fault][0], None, PASSING[fault][0], PASSING["maxlag"][0]]
    fetch_mediawiki(wiki.url, ["Page 1"], user_agent=agent)
    lines = capsys.readouterr().err.splitlines()
    assert [line.count("user_agent") for line in lines] == [hints, 0, 0]
    for line, wait in zip(lines, wiki.waits, strict=True):
        assert f"Waiting {wait:g} s." in line


def test_retries_are_bounded(wiki):
    wiki.faults = [api_error("maxlag")] * 9
    with pytest.raises(ConnectionError, match=r"127\.0\.0\.1.* try 4: maxlag.*cache_dir"):
        fetch_mediawiki(wiki.url, ["Page 1"], max_retries=3)
    assert wiki.waits == [1, 2, 4]


def test_a_long_wait_is_left_to_the_user(wiki):
    wiki.faults = [(429, {"Retry-After": 86400}, b"")]
    with pytest.raises(ConnectionError, match="asks to wait 86400 s"):
        fetch_mediawiki(wiki.url, ["Page 1"])
    assert wiki.waits == []


def test_a_silent_server_times_out(wiki):
    wiki.faults = ["stall"] * 2
    with pytest.raises(ConnectionError, match="try 2: timed out"):
        fetch_mediawiki(wiki.url, ["Page 1"], timeout=0.05, max_retries=1)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((404, {}, b""), r"HTTP 404.*api\.php"),
        ((403, {}, b""), "HTTP 403.*user_agent"),
        ((200, {}, b"<!DOCTYPE html>"), "did not answer as.*DOCTYPE"),
        ((200, {}, b"[1]"), "did not answer as"),
        ((200, {}, {"hello": 1}), "did not answer as"),
        ((200, {}, {"query": "x" * 2000}), "sent over 1,000 bytes"),
        (api_error("readapidenied"), r"readapidenied \(Details.*read_mediawiki_export"),
    ],
)
def test_a_lasting_failure_is_neither_retried_nor_cached(
    fault, message, wiki, tmp_path, monkeypatch
):
    monkeypatch.setattr(_mediawiki_client, "_MAX_REPLY_BYTES", 1000)
    wiki.faults = [fault]
    with pytest.raises(ValueError, match=message):
        fetch_mediawiki(wiki.url, ["Page 1"], cache_dir=tmp_path)
    assert len(wiki.requests) == 1
    assert list(tmp_path.iterdir()) == []


def test_redirects_are_followed_over_http_only(wiki):
    wiki.faults = [(301, {"Location": "/w/api.php?meta=siteinfo"}, b"")]
    assert fetch_mediawiki(wiki.url, ["Page 1"])["namespaces"][0]["File"] == 6
    wiki.faults = [(301, {"Location": wiki.url.replace("http", "ftp")}, b"")]
    with pytest.raises(ConnectionError, match="unknown url type: ftp"):
        fetch_mediawiki(wiki.url, ["Page 1"], max_retries=0, timeout=1)
    wiki.faults = [(301, {"Location": "file:///absent"}, b"")]
    with pytest.raises(ValueError, match="answered HTTP 301"):
        fetch_mediawiki(wiki.url, ["Page 1"])


def test_endless_redirects(wiki):
    wiki.faults = [(302, {"Location": "/api.php"}, b"")] * 20
    with pytest.raises(ValueError, match="answered HTTP 302"):
        fetch_mediawiki(wiki.url, ["Page 1"])


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_proxy_settings_are_obeyed(scheme, wiki, monkeypatch):
    # The mock is its own proxy, and only a proxy is sent the login.
    monkeypatch.setenv("http_proxy", f"{scheme}me:p%40ss@127.0.0.1:{wiki.server_port}")
    for no_proxy, login in ("", "Basic bWU6cEBzcw=="), ("127.0.0.1", None):
        monkeypatch.setenv("no_proxy", no_proxy)
        assert fetch_mediawiki(wiki.url, ["Page 1"])["content"].tolist() == ["Text 1"]
        assert wiki.last_headers["Proxy-Authorization"] == login


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_private_certificate_must_be_named(wiki, tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=x"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    wiki.socket = context.wrap_socket(wiki.socket, server_side=True)
    url = wiki.url.replace("http", "https")

    with pytest.raises(ConnectionError, match=r"not trusted.*SSL_CERT_FILE"):
        fetch_mediawiki(url, ["Page 1"])
    assert wiki.waits == []
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
    assert fetch_mediawiki(url, ["Page 1"])["content"].tolist() == ["Text 1"]


def test_endless_continuation(wiki):
    wiki.answer = lambda asked: {"continue": {"continue": "||", "xcontinue": "1"}}
    with pytest.raises(ValueError, match="keeps asking to continue"):
        fetch_mediawiki(wiki.url, ["Page 1"])


def test_a_page_deleted_during_the_download(wiki):
    gone = {"query": {"pages": [{"pageid": 1, "missing": True}]}}
    wiki.faults = [None, None, (200, {}, gone)]
    with pytest.raises(ValueError, match=r"'Page 1' \(deleted during"):
        fetch_mediawiki(wiki.url, ["Page 1"])


def test_a_title_with_half_of_a_character_keeps_its_row(wiki):
    titles = ["Page \ud83d", "Page 1"]
    assert fetch_mediawiki(wiki.url, titles, missing="keep")["title"].tolist() == titles


def test_an_interrupted_download_goes_on(wiki, tmp_path):
    def fetch(**options):
        wiki.requests.clear()
        return fetch_mediawiki(wiki.url, ["Page 1", "Page 2", "Page 3"], max_retries=0, **options)

    whole, cache = fetch(), tmp_path / "new" / "cache"
    every_request = list(wiki.requests)
    wiki.faults = [*[None] * 5, api_error("maxlag")]
    with pytest.raises(ConnectionError):
        fetch(cache_dir=cache)
    pd.testing.assert_frame_equal(fetch(cache_dir=cache), whole)
    assert wiki.requests == every_request[5:]

    files = sorted(cache.iterdir())
    assert len(files) == len(every_request)
    damage = [b"", b"junk", files[2].read_bytes()[:-3], gzip.compress(b"[]")]
    for file, content in zip(files, damage, strict=False):
        file.write_bytes(content)
    for n_requests in len(damage), 0:
        pd.testing.assert_frame_equal(fetch(cache_dir=cache), whole)
        assert len(wiki.requests) == n_requests


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"titles": None}, "either titles or category"),
        ({"category": "Birds"}, "either titles or category"),
        ({"titles": None, "category": ["Birds"]}, "category must be one name"),
        ({"titles": "Owl"}, r'list, such as \["Owl"\]'),
        ({"titles": pd.DataFrame({"title": ["Owl"]})}, "one column, not a DataFrame"),
        ({"titles": ["Owl", None]}, "Item 1 of titles is None"),
        ({"limit": 3}, "limit applies to a category"),
        ({"now": "01/02/2024"}, "now must be"),
        ({"missing": "drop"}, "missing must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"max_retries": -1}, "max_retries must be"),
        ({"user_agent": "a\nb"}, "user_agent must be"),
    ],
)
def test_bad_arguments(options, message, wiki):
    with pytest.raises(ValueError, match=message):
        fetch_mediawiki(wiki.url, **{"titles": ["Page 1"], **options})
    assert wiki.requests == []


@pytest.mark.parametrize(
    "url",
    ["{}", "ftp://{}", "file:///api.php", "http://{}?a=1", "http://me:secret@{}", "http://", None],
)
def test_bad_addresses(url, wiki):
    with pytest.raises(ValueError, match="api_url must be the http") as error:
        fetch_mediawiki(url and url.format(wiki.url.removeprefix("http://")), ["Page 1"])
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("classes", "grade"),
    [
        ({"Birds": "B", "Owls": "B", "Project-independent assessment": "GA"}, "GA"),
        ({"Birds": "C", "Owls": "B", "Night": "B", "X": "", "Y": "", "Z": ""}, "B"),
        ({"Birds": "Unassessed"}, ""),
        ({"鸟类": "未评", "动物": "未評級", "生物": "未评", "夜": "乙"}, "乙"),
        ({"Oiseaux": "inconnu", "Nuit": "Inconnu", "Zoologie": "BD"}, "BD"),
        ({"Project-independent assessment": "Unassessed-Class", "Birds": "C"}, "C"),
        ({"Oiseaux": "inconnu"}, ""),
        ({}, ""),
    ],
)
def test_grades_across_continued_replies(classes, grade, wiki):
    def with_grades(asked):
        reply = answer(asked)
        if "pageassessments" in asked.get("prop", ""):
            at = int(asked.get("pacontinue", 0))
            project = {name: {"class": classes[name]} for name in list(classes)[at : at + 1]}
            reply["query"]["pages"][0]["pageassessments"] = project or []
            if project:
                reply["continue"] = {"pacontinue": str(at + 1), "continue": "||"}
        return reply

    wiki.answer = with_grades
    assert fetch_mediawiki(wiki.url, ["Page 1"])["grade"].tolist() == [grade]


@pytest.fixture
def replay(wiki):
    """Return a client that is answered with Wikipedia's recorded replies, and those replies."""

    def replay(name):
        file = present(DATA / "formats" / "api" / f"{name}.json")
        records = json.loads(file.read_text("utf-8"))
        wiki.faults = [(200, {}, record["response"]) for record in records]
        wiki.answer = lambda asked: {"batchcomplete": True}  # where the recording stops early
        options = {"cache_dir": None, "user_agent": None, "maxlag": None}
        return _mediawiki_client.Client(wiki.url, timeout=60, max_retries=0, **options), records

    return replay


@pytest.mark.slow
def test_recorded_continuation(replay, wiki):
    client, records = replay("backlinks_continued")
    replies = list(client.query(list="backlinks"))
    assert sum(len(reply["query"]["backlinks"]) for reply in replies) == 20 * 500 + 279
    recorded = [dict(parse_qsl(record["url"])).get("blcontinue") for record in records]
    assert [asked.get("blcontinue") for asked in wiki.requests] == recorded


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "key", "length"),
    [
        ("links", "links", 748),
        ("langlinks", "langlinks", 117),
        ("contributors_langlinks_backlinks_v2", "langlinks", 74),
    ],
)
def test_recorded_lists(name, key, length, replay):
    (page,) = api._read_pages(replay(name)[0], [1]).values()
    assert len(page[key]) == length


@pytest.mark.slow
def test_recorded_redirects_and_missing_pages(replay):
    titles = ["Kharkiv", "Kharkov", "Kharkiv, Ukraine"]
    pages = api._find_pages(replay("revisions_content_redirected")[0], titles).values()
    assert [page["title"] for page in pages] == ["Kharkiv"] * 3

    titles = ["Argentina", "Ukraine", "WTF I just read? Make me unsee it"]
    client, _ = replay("revisions_content_with_missing_page")
    _, ukraine, absent = api._find_pages(client, titles).values()
    assert api._content_of(ukraine["revisions"][0]).startswith("{{about|the country}}")
    assert absent == "no such page"

    title = "Python_(programming_language)"
    assert api._find_pages(replay("info_watchers")[0], [title])[title]["watchers"] == 1816


@pytest.mark.slow
def test_a_recorded_article(replay, wiki):
    (page,) = replay("info_redirects_assessments_v2")[1][0]["response"]["query"]["pages"]
    edits = replay("revisions_user_timestamp")[1][1]["response"]["query"]["pages"]["75215900"]
    page["revisions"] = edits["revisions"]
    wiki.faults, wiki.answer = [], lambda asked: {"query": {"pages": [page]}}
    article = fetch_mediawiki(wiki.url, ["Douglas Adams"], now="2025-12-01").iloc[0]
    assert article[["grade", "watchers", "recent_authors"]].tolist() == ["B", 460, 1]
    assert article["redirects"] == len(page["redirects"]) > 0
