"""The kernels that read markup, against twins made of regular expressions."""

import html
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sslda.text import _body, _nesting
from sslda.text._html import _as_lines
from sslda.text._scanning import as_array

WITHOUT_SPACES = """
<p> </p> <P <li> </li> <td> </td> <tr> <table> </table> <div> </div> <b> </B> <a </a> <my-element>
<h1> </h1> <h2> </h4> <html> <head> <body> <br> <img <area <svg> </svg> <rt> <q>
<script> </SCRIPT <style <textarea/ <xmp> </xmp </XMP> <iframe> </iframe> <plaintext>
<!-- --> --!> - <? <! < </ > > > / /> = " ' =" &amp; &lt & owl é 猫
"""
PIECES = [*WITHOUT_SPACES.split(), *" \n\t\xa0", "  ", ' alt="a b"', ' data-x="y"', " x='>'", "= "]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
FEW = settings(max_examples=300)

TAG = re.compile(
    rb"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(script|style|textarea)[\s/>].*?(?:</\1[^>]*>?|\Z)"
    rb"""|(?P<leaf>a|span|i|b|sup|li|td|th)(?: [\w-]+="[^"]*"){0,20}>[^<]*</\2>"""
    rb"""|(?P<name>/?[a-z][^\s/>]*)(?P<attributes>(?:[^>=]|=\s*(?:"[^"]*"|'[^']*')?)*)>?)""",
    re.IGNORECASE | re.DOTALL,
)


def naive_tags(page):
    return [
        [tag.start(), tag.end("name"), tag.end("attributes"), tag.end()]
        if tag["name"]
        else [tag.start()] * 3 + [tag.end()]
        for tag in TAG.finditer(page)
        if not tag["leaf"]
    ]


def naive_unclosed(page, max_depth):
    stack, seen, n_errors = [], set(), 0
    for tag in (tag for tag in TAG.finditer(page) if tag["name"]):
        name = re.sub(r"^(/?)h[1-6]$", r"\1h1", tag["name"].lower().decode())
        if name[0] == "/":
            above = stack[::-1]
            if name[1:] in above and "table" not in (above := above[: above.index(name[1:])]):
                n_errors += sum(each not in _nesting._END_IS_OPTIONAL for each in above)
                del stack[-len(above) - 1 :]
        elif name in _nesting._SINGLETONS:
            n_errors += name in seen
            seen.add(name)
        elif name in _nesting._VOID:
            pass
        elif re.search(rb"""(^|[ "'])/\Z""", tag["attributes"]):
            n_errors += 1
        else:
            if name in (near := stack[::-1][:4]):
                n_ended = near.index(name) + 1
                if _nesting._END_IS_OPTIONAL.issuperset(near[:n_ended]):
                    del stack[-n_ended:]
            stack.append(name)
            if len(stack) > max_depth:
                return -1
    return n_errors + len(stack)


@FEW
@given(MARKUP, st.sampled_from([3, 256]))
def test_tags_and_their_cost(markup, max_depth):
    page = markup.encode()
    lowered, tags = as_array(page.lower()), np.empty((page.count(b"<"), 4), np.int64)
    n_tags, n_skipped, longest = _nesting._find_tags(lowered, tags)
    expected = naive_tags(page)
    assert np.minimum(tags[:n_tags], len(page)).tolist() == expected
    assert n_skipped == sum(
        page.count(b"<", row[0], row[3]) for row in expected if row[0] == row[1]
    )
    assert longest == max((row[2] - row[1] for row in expected), default=0)
    n_unclosed = _nesting._count_unclosed(lowered, tags[:n_tags], np.empty(max_depth, np.int64))
    assert n_unclosed == naive_unclosed(page, max_depth)


@pytest.mark.parametrize(
    ("at_the_limit", "more"),
    [
        (b"<div>" * 256, b"<div>"),
        (b"<x/>" * 400 + b"<br>" * 100, b"<br>"),
        (b"<script>" + b"<" * 2999, b"<"),
        (b"<p" + b" attribute" * 256, b" attribute"),
    ],
    ids=["depth", "copies", "skipped", "attributes"],
)
def test_only_a_page_past_a_limit_is_balanced(at_the_limit, more):
    assert _nesting.balance_if_costly(at_the_limit) == at_the_limit
    assert _nesting.balance_if_costly(at_the_limit + more) != at_the_limit + more


def test_each_singleton_has_a_bit_of_its_own():
    assert len(set(_nesting._SINGLETON_HASHES % 61)) == len(_nesting._SINGLETONS)


ATTRIBUTES = r"""(?>(?:[^>=]|="[^"]*"|=)*)"""
TEXT_AND_TAG = re.compile(
    r"([^<]*)<(?:!--.*?--(?=>)|\?[^>]*"
    rf"|(iframe|xmp|plaintext)(?=[ >]){ATTRIBUTES}>(.*?)(?:</\2|\Z)"
    rf"|(/?)([^ >]*)({ATTRIBUTES}))>?",
    re.DOTALL,
)
SEPARATORS = dict.fromkeys(_body.BLOCKS, "\0") | dict.fromkeys(_body.BOXES, " ")


def naive_body(markup):
    pieces, headings = [], []
    heading_start = n_open_headings = n_open_skipped = 0
    for text, raw_name, raw_text, is_end, name, attributes in TEXT_AND_TAG.findall(markup):
        if not n_open_skipped:
            pieces += text, SEPARATORS.get(name or raw_name, "")
        if name in _body.SKIPPED:
            n_open_skipped = max(0, n_open_skipped + (-1 if is_end else 1))
        elif n_open_skipped:
            continue
        elif name in ("img", "area") and (alt := re.search(r' alt="([^"]*)"', attributes)):
            pieces += alt[1], " "
        elif raw_name in ("xmp", "plaintext"):
            pieces += html.escape(raw_text), "\0"
        elif name in _body.HEADINGS:
            n_open_headings += -1 if is_end else 1
            if is_end and n_open_headings == 0:
                headings.append("".join(pieces[heading_start:]))
            elif not is_end and n_open_headings == 1:
                heading_start = len(pieces)
    return [html.unescape(each) for each in ["".join(pieces), *headings]]


def naive_lines(text):
    return "\n".join(" ".join(line.split()) for line in text.split("\0") if line.split())


@FEW
@given(MARKUP)
def test_a_bodys_text_and_headings(markup):
    markup = f"<body>{markup}</body>"
    text, headings = _body.read_body(markup)
    found = [_as_lines([each]) for each in [text, *headings]]
    assert found == [naive_lines(each) for each in naive_body(markup)]


SEAM = re.compile(rb"(?<=[^\s>])(?=(?:<[^>]*>)*</[^>]*>(?:<[^>]*>)*<\w)(?:<[^>]*>)++(?=[^\s<])")


@FEW
@given(st.lists(st.sampled_from([b"x", b" ", b"</a>", b"</a><a>", b"<i>", b"<p>", b"<!---->"])))
def test_a_bodys_seams(pieces):
    body = b"".join([b"<body>", *pieces, b"</body>"])
    expected = [list(seam.span()) for seam in SEAM.finditer(body) if b"<p>" not in seam[0]]
    assert _body._scan(body)[2] == expected
