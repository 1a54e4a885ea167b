"""Find the encoding that a page declares, as the HTML standard's prescan does, or guess it.

Resiliparse's own search for the meta tag is not used: it also believes one in a comment, and gives
up after 1,024 bytes.
"""

import codecs
import re
from contextlib import suppress

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # it starts with UTF-16's
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

_HEAD = 65_536  # bytes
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
# Labels that resiliparse does not know.
_OTHER_LABELS = {
    **dict.fromkeys(["latin-1", "x-user-defined"], "cp1252"),
    **dict.fromkeys(["x-mac-cyrillic", "x-mac-ukrainian"], "mac-cyrillic"),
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
#: What a crawler may have saved before the page.
HTTP_HEADERS = re.compile(
    r"\s*+(?:HTTP/\d.*+\n)?(?>(?:[\w-]++:.*+\n|[ \t]++\S.*+\n)*)\r?\n", re.ASCII
)


def decode(page: bytes) -> str:
    """Go by the byte order mark, then try UTF-8, then what the page declares, then guess."""
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if page.startswith(mark):
            return page.decode(encoding, "replace")
    # Other encodings are hardly ever valid UTF-8, while a page saved as UTF-8 keeps its old tag.
    if not (page.isascii() and b"\x1b" in page):  # ISO-2022-JP is ASCII with escapes
        with suppress(UnicodeDecodeError):
            return page.decode("utf-8")
    return page.decode(declared_encoding(page) or guessed_encoding(page), "replace")


def declared_encoding(page: bytes) -> str | None:
    """Return the codec named by saved HTTP headers, or a meta tag, or an XML declaration."""
    head = page[:_HEAD].decode("latin-1")
    headers = HTTP_HEADERS.match(head)
    content_type = headers and _CONTENT_TYPE.search(headers[0])
    if content_type and (codec := _codec(_label_in(content_type[1]))):
        return codec
    for tag in _MARKUP.finditer(head):
        if tag["meta"] and tag["end"] and (codec := _codec(_label_of_meta(tag["attributes"]))):
            return codec
    declaration = _XML_DECLARATION.match(head)
    return _codec(declaration[1]) if declaration else None


def guessed_encoding(page: bytes) -> str:
    """Return the codec that the bytes look like."""
    from resiliparse.parse.encoding import detect_encoding

    # UTF-8 that is cut short, or has a stray byte, is still UTF-8.
    text = page.decode("utf-8", "replace")
    n_broken = text.count("\ufffd")
    n_whole = len(text) - len(text.encode("ascii", "ignore")) - n_broken
    if n_whole > 2 * n_broken:
        return "utf-8"
    return _codec(detect_encoding(page, html5_compatible=False) or "") or "cp1252"


def _label_of_meta(source: str) -> str:
    attributes: dict[str, str] = {}
    for name, *value in _ATTRIBUTE.findall(source):
        attributes.setdefault(name.lower(), "".join(value).lower())
    if "charset" in attributes:
        return attributes["charset"]
    is_pragma = attributes.get("http-equiv") == "content-type"
    return _label_in(attributes.get("content", "")) if is_pragma else ""


def _label_in(content_type: str) -> str:
    found = _CHARSET.search(content_type)
    return "".join(found.groups("")) if found else ""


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
