"""Pages from WARC and WET files."""

import gzip
import io
import re
import sys
import zlib

import brotli
import pandas as pd
import pytest

from sslda.datasets import iter_pages, read_pages

zstd = pytest.importorskip("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")

HTML = "Content-Type: text/html"


def record(kind, url, block, content_type="application/http; msgtype=response", extra=""):
    headers = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n{extra}"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return headers.encode() + block + b"\r\n\r\n"


def response(body, *headers, url="http://a.example/", status="HTTP/1.1 200 OK"):
    return record("response", url, "\r\n".join([status, *headers, "", ""]).encode() + body)


def read(*records, **options):
    return read_pages(io.BytesIO(b"".join(records)), **options)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_only_pages_that_were_fetched_give_rows(pack):
    records = [
        record("warcinfo", "", b"software: none", "application/warc-fields"),
        record("request", "http://a.example/", b"GET / HTTP/1.1\r\n\r\n"),
        response(b"Allow: /", "Content-Type: text/plain", url="http://a.example/robots.txt"),
        response(b"<p>Owls", HTML, url="<http://a.example/owls>", status="HTTP/2 200"),
        response(b"<p>Gone", HTML, status="HTTP/1.1 404 Not Found"),
        response(b"GIF89a", "Content-Type: image/gif"),
        record("conversion", "http://b.example/", b"Pawns", "text/plain"),
    ]
    labels = pd.DataFrame({"url": ["a.example/owls/"], "label": ["Birds"]})
    assert read(*map(pack, records), labels=labels).to_numpy().tolist() == [
        ["http://a.example/owls", b"<p>Owls", "Birds"],
        ["http://b.example/", b"Pawns", ""],
    ]


@pytest.mark.parametrize(
    ("body", "header"),
    [
        (b"3\r\n<p>\r\n4\r\nOwls\r\n0\r\n\r\n", "Transfer-Encoding: chunked"),
        (b"<p>Owls", "Transfer-Encoding: chunked"),
        (gzip.compress(b"<p>Owls", mtime=0), "Content-Encoding: gzip"),
        (b"<p>Owls", "Content-Encoding: gzip"),
        (zlib.compress(b"<p>Owls", wbits=-15), "Content-Encoding: deflate"),
        (brotli.compress(b"<p>Owls"), "Content-Encoding: br"),
        (b"<p>Owls", "Content-Encoding: br"),
        (gzip.compress(b"<p>Owls", mtime=0), "Content-Encoding: x-gzip"),
        (b"3;a=b\n<p>\n4\nOwls\n0\n\n", "Transfer-Encoding: chunked"),
        (b"7\r\n<p>Owls\r\n0\r\n\r\n", "Cache-Control : no\r\nTransfer-Encoding: chunked"),
        (b"7\r\n<p>Owls\r\n0\r\n\r\n", "no colon\r\n: é\ntransfer-encoding :\r\n\tChunked"),
        pytest.param(b"<p>Owls", "\r\n".join(["Set-Cookie: a=b"] * 5000), id="many headers"),
        (b"<p>Owls", "Content-Encoding: utf-8"),
        (zstd.compress(b"<p>Owls"), "Content-Encoding: zstd"),
        (brotli.compress(zlib.compress(b"<p>Owls")), "Content-Encoding: deflate, br"),
        (
            zlib.compress(zstd.compress(b"<p>Owls")),
            "Content-Encoding: zstd\nContent-Encoding: deflate",
        ),
        (gzip.compress(b"<p>Owls", mtime=0) + b"\r\n", "Transfer-Encoding: gzip, chunked"),
    ],
)
def test_bodies_are_unpacked_if_they_still_are_packed(body, header):
    assert read(response(body, HTML, header))["text"].tolist() == [b"<p>Owls"]


@pytest.mark.parametrize(
    ("pack", "coding"), [(bytes, "identity"), (gzip.compress, "gzip"), (brotli.compress, "br")]
)
def test_a_body_that_the_crawler_cut_short_gives_its_start(pack, coding):
    page = b"<p>" + b" ".join(b"%d" % number**3 for number in range(5000))
    body = b"%x\r\n%s" % (len(packed := pack(page)), packed[: len(packed) // 2])
    headers = HTML, "Transfer-Encoding: chunked", f"Content-Encoding: {coding}"
    (start,) = read(response(body, *headers))["text"]
    assert page.startswith(start)
    assert len(start) > len(page) / 3


@pytest.mark.parametrize(
    "status",
    [
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK",
        "HTTP/1.1 100\n\nHTTP/2 103\r\nLink: </a.css>\r\n\r\nHTTP/2 200",
        "\r\nHTTP/1.0  200\nServer: old",
        "HTTP/1.1 206 Partial Content\r\nContent-Range: bytes 0-6/7",
    ],
)
def test_the_status_of_a_whole_page(status):
    assert read(response(b"<p>Owls", HTML, status=status))["text"].tolist() == [b"<p>Owls"]


@pytest.mark.parametrize("encoding", ["koi8-r", "utf-8"])
def test_the_servers_charset_is_followed_unless_the_page_is_utf8(encoding):
    page = "<meta charset=latin1>пешка"
    assert read(response(page.encode(encoding), f"{HTML}; charset=koi8-r"))["text"][0] == page


def test_documents_and_huge_pages_are_reported():
    huge = response(gzip.compress(b"a" * 10_000_001), HTML, "Content-Encoding: gzip")
    with pytest.warns(UserWarning, match=r"\(application/pdf\), .* \(over the limit"):
        pages = read(response(b"%PDF-1", "Content-Type: application/pdf"), huge, response(b"a"))
    assert pages["text"].tolist() == [b"a"]


def test_a_cut_or_junk_anywhere_is_an_error():
    whole = response(b"<p>Owls", HTML)
    for damaged in [*(whole[:end] for end in range(1, len(whole) - 4)), b"junk\r\n" + whole]:
        with pytest.raises(ValueError, match="damaged or cut short"):
            read(whole, damaged)
    with pytest.raises(ValueError, match="damaged or cut short"):
        read(gzip.compress(whole * 2000)[:-9])


def test_all_that_is_not_read_whole_is_counted_in_one_warning():
    start = b"HTTP/1.1 200 OK\r\n\r\n<p>Ow"
    with pytest.warns(UserWarning, match="left out") as caught:
        pages = read(
            *[record("revisit", "a", start[:-5])] * 6,
            record("revisit", "a", b""),
            record("revisit", "logo", b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n\r\n"),
            record("response", "b", start, extra="WARC-Truncated: length\r\n"),
            record("response", "c", start, extra="WARC-Segment-Number: 1\r\n"),
            record("continuation", "c", b"ls", extra="WARC-Segment-Number: 2\r\n"),
        )
    assert pages[["id", "text"]].to_numpy().tolist() == [["b", b"<p>Ow"], ["c", b"<p>Ow"]]
    (message,) = (str(warning.message) for warning in caught)
    for part in ["a and 2 more (revisit", "c (continuation", "b (length), c (first segment)"]:
        assert part in message


PAGES = [response(b"<p>Owl %d" % n, HTML, url=f"http://a.example/{'x' * n}") for n in range(4)]
URLS = [f"http://a.example/{'x' * n}" for n in range(4)]


def read_on(*records):
    """Return the ids of the rows that were read, and of those that were left blank."""
    with pytest.warns(UserWarning, match="left blank"):
        pages = read(*records, on_error="warn")
    is_blank = pages["text"] == ""
    assert (is_blank == (pages["error"] != "")).all()
    assert pages["text"][~is_blank].str.len().tolist() == [8] * sum(~is_blank)
    return pages["id"][~is_blank].tolist(), pages["id"][is_blank].tolist()


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (response(b"wl", "Content-Range: bytes 4-5/7", status="HTTP/1.1 206"), "206 Partial"),
        (response(b"\x1f\x8b\x08\x00" + b"\xff" * 20, "Content-Encoding: gzip"), "broken .* gzip"),
        (response(zstd.compress(b"<p>Owls" * 9)[:-3], "Content-Encoding: zstd"), "broken .* zstd"),
        (response(b"\x1f\x9d\x90<\xe0\xf8", "Content-Encoding: compress"), "unknown .* compress"),
        (response(b"2\r\n<p>Owls\r\n0\r\n\r\n", "Transfer-Encoding: chunked"), "broken chunks"),
        (response(b"<p>Owls", status="200"), "broken HTTP"),
        (response(zstd.compress(b"a" * 10_000_001), "Content-Encoding: zstd"), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_page_is_left_out_with_its_reason_or_keeps_its_row(bad, reason):
    with pytest.warns(UserWarning, match=rf"left out: http://a.example/ \({reason}"):
        assert read(bad, PAGES[1])["id"].tolist() == [URLS[1]]
    assert read_on(bad, PAGES[1]) == ([URLS[1]], [URLS[0]])


def test_a_record_cut_anywhere_costs_that_page_only():
    for end in range(1, len(PAGES[1]) - 4, 3):
        id = URLS[1] if f"{URLS[1]}\r\n".encode() in PAGES[1][:end] else "2"
        assert read_on(PAGES[0], PAGES[1][:end], *PAGES[2:]) == ([URLS[0], *URLS[2:]], [id])


@pytest.mark.parametrize("length", [b"3", b"999999999999", b"-1", b"x"])
def test_a_wrong_length_costs_that_page_only(length):
    bad = re.sub(rb"(?<=Content-Length: )\d+", length, PAGES[1])
    assert read_on(PAGES[0], bad, *PAGES[2:]) == ([URLS[0], *URLS[2:]], [URLS[1]])


def test_by_default_damage_is_an_error_after_the_rows_before_it():
    batches = iter_pages(io.BytesIO(PAGES[0] + PAGES[1][:-9] + PAGES[2]))
    assert next(batches)["id"].tolist() == [URLS[0]]
    with pytest.raises(ValueError, match=f"record 2 is not whole: {URLS[1]}.*on_error"):
        next(batches)


def test_a_page_may_quote_a_record():
    assert read(response(PAGES[0], HTML), PAGES[1])["text"].tolist() == [PAGES[0], b"<p>Owl 1"]


def test_a_block_over_the_limit_is_passed_over():
    video = response(bytes(12_000_000), "Content-Type: video/mp4")
    assert read(video, PAGES[1])["id"].tolist() == [URLS[1]]
