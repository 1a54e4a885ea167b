"""Turn bytes into text.

No detector keeps the documented order, so that is written out here: a byte order mark, UTF-8, then
the charset that the HTML standard's prescan finds (WHATWG HTML, "Determining the character
encoding"). The rest is guessed by uchardet, which Resiliparse wraps, and by chardet.
"""

import codecs
import re
from contextlib import suppress

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # it starts with UTF-16's
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# With all of its encodings to choose from, chardet picks rare ones by chance.
_COMMON_CODE_PAGES = [*(f"cp{number}" for number in range(1250, 1259)), "iso8859-2"]

_PRESCAN_BYTES = 2**16
# Browsers read these labels as the larger encodings, and pages rely on it.
_SUPERSETS = {
    **dict.fromkeys(["ascii", "iso8859-1"], "cp1252"),
    **dict.fromkeys(["gbk", "gb2312"], "gb18030"),
    **dict.fromkeys(["iso8859-11", "tis-620"], "cp874"),
    "big5": "big5hkscs",
    "euc_kr": "cp949",
    "iso8859-9": "cp1254",
    "shift_jis": "cp932",
    # A declaration that can be read as ASCII is no UTF-16.
    **dict.fromkeys(["utf-16", "utf-16-le", "utf-16-be"], "utf-8"),
}
_MULTI_BYTE = {"utf-8", "gb18030", "big5hkscs", "cp932", "cp949", "euc_jp", "iso2022_jp"}
# Labels that resiliparse does not know.
_OTHER_LABELS = {
    **dict.fromkeys(["latin-1", "x-user-defined"], "cp1252"),
    **dict.fromkeys(["mac-cyrillic", "x-mac-cyrillic", "x-mac-ukrainian"], "mac-cyrillic"),
    "cp949": "cp949",
}

_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_ATTRIBUTE = re.compile(
    r"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?""", _FLAGS
)
_MARKUP = re.compile(
    r"<!(?=--).*?(?:-->|\Z)"
    r"|<(?:(?P<meta>meta)(?=[\s/])|/?[a-z][^\s>]*+)"
    rf"(?P<attributes>(?>(?:[\s/]++|{_ATTRIBUTE.pattern})*))(?P<end>>?)"
    r"|<[!/?][^>]*+",
    _FLAGS,
)
_CHARSET = re.compile(r"""charset\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s;"'][^\s;]*+))""", _FLAGS)
_CONTENT_TYPE = re.compile(r"^content-type:(.*)", re.IGNORECASE | re.MULTILINE)
_XML_DECLARATION = re.compile(r"""<\?xml[^>]*?encoding\s*+=\s*+["']([^"']*+)""")
# What a crawler may have saved before the page.
HTTP_HEADERS = re.compile(
    r"\s*+(?:HTTP/\d.*+\n)?(?>(?:[\w-]++:.*+\n|[ \t]++\S.*+\n)*)\r?\n", re.ASCII
)


def decode(page: bytes) -> str:
    """Go by the byte order mark, then try UTF-8, then what the page declares, then guess."""
    if page.isascii() and b"\x1b" not in page:  # ISO-2022-JP is ASCII with escapes
        return page.decode()
    # Other encodings are hardly ever valid UTF-8, while a page saved as UTF-8 keeps its old tag.
    if not _wide_or_marked_encoding(page) and not page.isascii():
        with suppress(UnicodeDecodeError):
            return page.decode()  # the usual case, which `unicode_encoding` would decode too
    encoding = unicode_encoding(page) or declared_encoding(page) or guess_encoding(page)
    return page.decode(encoding, "replace")


def apply_charset(page: bytes, content_type: str) -> str | bytes:
    """Decode a page whose Content-Type names a charset. A byte order mark or UTF-8 wins over it."""
    encoding = _charset(content_type)
    if encoding is None:
        return page
    if own := unicode_encoding(page):
        return page.decode(own, "replace")
    with suppress(UnicodeError):
        return page.decode(encoding)
    # A cut or a stray byte spoils one character. With more, or if another encoding of several
    # bytes a character fits, the server is wrong, and the page's own declaration decides.
    if encoding not in _MULTI_BYTE:
        return page
    n_valid, n_invalid = _count_characters(page, encoding)
    declared = declared_encoding(page)
    if declared in _MULTI_BYTE and _count_characters(page, declared)[1] < n_invalid:
        return page
    fits = n_valid > (2 if encoding == "utf-8" else 20) * n_invalid
    return page.decode(encoding, "replace") if fits else page


def unicode_encoding(data: bytes) -> str | None:
    """Return the form of Unicode that the bytes are in, unless ASCII. They may stop anywhere."""
    if encoding := _wide_or_marked_encoding(data):
        return encoding
    with suppress(UnicodeDecodeError):
        return None if codecs.getincrementaldecoder("utf-8")().decode(data).isascii() else "utf-8"
    return None


def _wide_or_marked_encoding(data: bytes) -> str | None:
    if encoding := bom_encoding(data):
        return encoding
    # In UTF-16, every other byte of ASCII is zero. chardet is misled by a single zero.
    even, odd = data[0:64:2], data[1:64:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 2 and 0 not in low:
            return encoding
    return None


def declared_encoding(page: bytes) -> str | None:
    """Return the codec named by saved HTTP headers, or a meta tag, or an XML declaration."""
    head = page[:_PRESCAN_BYTES].decode("latin-1")
    headers = HTTP_HEADERS.match(head)
    content_type = headers and _CONTENT_TYPE.search(headers[0])
    if content_type and (codec := _charset(content_type[1])):
        return codec
    for tag in _MARKUP.finditer(head):
        if tag["meta"] and tag["end"] and (codec := _meta_charset(tag["attributes"])):
            return codec
    declaration = _XML_DECLARATION.match(head)
    return _codec(declaration[1]) if declaration else None


def guess_encoding(data: bytes) -> str:
    """Return the codec that the bytes look like, or else Windows-1252."""
    from resiliparse.parse.encoding import detect_encoding

    if _is_mostly_utf8(data):
        return "utf-8"
    # The detectors score only so many bytes, which markup and lines of ASCII would use up.
    parts = re.split(rb"[\r\n<>]", data)
    sample = b"\n".join(part for part in parts if not part.isascii()) or data
    guess = _codec(detect_encoding(sample, html5_compatible=False) or "") or "cp1252"
    text = sample.decode(guess, "replace")
    if text == sample.decode("cp1252", "replace"):
        return "cp1252"
    if len(text) < len(sample):  # on a few Chinese or Japanese characters, chardet is the worse
        return guess
    # Either detector alone takes about one in twenty Western files for another code page, but
    # they seldom take the same files.
    import chardet

    found = chardet.detect(
        sample, include_encodings=[guess, *_COMMON_CODE_PAGES], compat_names=False
    )
    return found["encoding"] or guess


def bom_encoding(data: bytes) -> str | None:
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)


def _is_mostly_utf8(data: bytes) -> bool:
    """Allow for a stray byte, for which a detector would pick a code page and garble all."""
    n_valid, n_invalid = _count_characters(data, "utf-8")
    return n_valid > 2 * n_invalid


def _count_characters(data: bytes, encoding: str) -> tuple[int, int]:
    """Count those beyond ASCII that are valid, and the invalid ones. The data may stop anywhere."""
    decoder = codecs.getincrementaldecoder(encoding)
    valid = decoder("ignore").decode(data)
    n_invalid = len(decoder("replace").decode(data)) - len(valid)
    return len(valid) - len(valid.encode("ascii", "ignore")), n_invalid


def _charset(content_type: str) -> str | None:
    found = _CHARSET.search(content_type)
    return _codec("".join(found.groups(""))) if found else None


def _meta_charset(source: str) -> str | None:
    attributes: dict[str, str] = {}
    for name, *value in _ATTRIBUTE.findall(source):
        attributes.setdefault(name.lower(), "".join(value).lower())
    if "charset" in attributes:
        return _codec(attributes["charset"])
    is_pragma = attributes.get("http-equiv") == "content-type"
    return _charset(attributes.get("content", "")) if is_pragma else None


def _codec(label: str) -> str | None:
    from resiliparse.parse.encoding import map_encoding_to_html5

    label = label.strip().lower()
    if not label or not label.isascii():
        return None
    name = _OTHER_LABELS.get(label) or map_encoding_to_html5(label, fallback_utf8=False)
    if name is None:
        return None
    name = codecs.lookup(name).name
    return _SUPERSETS.get(name, name)
