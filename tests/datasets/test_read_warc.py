"""Pages from WARC and WET files."""

import gzip
import io
import zlib

import brotli
import pandas as pd
import pytest

from sslda.datasets import read_pages

HTML = "Content-Type: text/html"


def record(kind, url, block, content_type="application/http; msgtype=response"):
    headers = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n"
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


def test_an_interim_response_is_passed_over():
    status = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK"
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
