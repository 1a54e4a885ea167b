"""WARC files that are compressed a record at a time."""

import gzip
import random

import pytest
from test_read_warc import HTML, PAGES, URLS, read, read_on, response, zstd


def as_zstd(data):
    return zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1})


@pytest.mark.parametrize("pack", [bytes, zstd.compress])
def test_zstd_with_a_dictionary(pack):
    samples = [response(b"<p>Owl %d" % number**3, HTML) for number in range(100)]
    dictionary = zstd.train_dict(samples, 1000)
    content = pack(dictionary.dict_content)
    first = b"\x5d\x2a\x4d\x18" + len(content).to_bytes(4, "little") + content
    frames = [zstd.compress(page, zstd_dict=dictionary) for page in PAGES]
    skippable = b"\x50\x2a\x4d\x18\x01\x00\x00\x00x"
    assert read(first, *frames, skippable)["id"].tolist() == URLS
    with pytest.raises(ValueError, match="dictionary cannot be read"):
        read(first[:12])


@pytest.mark.parametrize("pack", [gzip.compress, as_zstd])
def test_a_broken_member_costs_that_page_only(pack):
    first, second, *rest = map(pack, PAGES)
    for end in range(20, len(second) - 12, 7):
        flipped = second[:end] + bytes([second[end] ^ 0xFF]) + second[end + 1 :]
        for broken in (second[:end], flipped):
            good, blank = read_on(first, broken, *rest)
            assert (good, len(blank)) == ([URLS[0], *URLS[2:]], 1)


def test_a_wrong_checksum_names_the_page():
    first, second, *rest = map(gzip.compress, PAGES)
    assert read_on(first, second[:-8], bytes(8), *rest) == ([URLS[0], *URLS[2:]], [URLS[1]])


@pytest.mark.parametrize("pack", [gzip.compress, as_zstd])
def test_a_long_member_whole_or_cut(pack):
    video = pack(response(random.Random(0).randbytes(3_000_000), "Content-Type: video/mp4"))
    assert read(video, pack(PAGES[1]), bytes(9))["id"].tolist() == [URLS[1]]
    assert read_on(video[:2_500_000], pack(PAGES[1])) == ([URLS[1]], [URLS[0]])
