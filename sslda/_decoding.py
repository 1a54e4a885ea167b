"""Turn bytes into text.

chardet guesses an encoding that nothing names. What comes before the guess is written out here,
since no detector keeps the documented order: a byte order mark, valid UTF-8, then the charset that
the HTML standard's prescan finds (WHATWG HTML, "Determining the character encoding").
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # it starts with UTF-16's
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What chardet may choose from, the default first. Rarer code pages would win by chance.
_CODE_PAGES = (
    *["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp1258"],
    *["iso8859-2", "iso8859-5", "iso8859-6", "iso8859-7", "iso8859-13"],
    *["koi8-r", "koi8-u", "cp866", "mac-cyrillic", "cp874"],
    *["gb18030", "big5hkscs", "cp932", "euc_jp", "iso2022_jp", "cp949"],
)

_PRESCAN_BYTES = _CHUNK_BYTES = 2**16
_SAMPLE_BYTES = 2**20
_TIE = 0.8  # of the best score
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
# What a crawler may have saved before the page.
_HTTP_HEADERS = re.compile(
    r"\s*+(?:HTTP/\d.*+\n)?(?>(?:[\w-]++:.*+\n|[ \t]++\S.*+\n)*)\r?\n", re.ASCII
)


def decode(page: bytes) -> str:
    """Go by the byte order mark, then try UTF-8, then what the page declares, then guess."""
    if encoding := _bom_encoding(page):
        return page.decode(encoding, "replace")
    # Other encodings are hardly ever valid UTF-8, while a page saved as UTF-8 keeps its old tag.
    if not (page.isascii() and b"\x1b" in page):  # ISO-2022-JP is ASCII with escapes
        with suppress(UnicodeDecodeError):
            return page.decode("utf-8")
    return page.decode(declared_encoding(page) or guess_encoding(page), "replace")


def iter_decode(read: Callable[[int], bytes], encoding: str | None, name: str) -> Iterator[str]:
    """Decode a file in pieces, with "\\n" for every line end. Invalid bytes raise a ValueError.

    A byte order mark wins over `encoding`. With neither, the first text that is not ASCII decides.
    """
    data = read(_CHUNK_BYTES)
    encoding = marked_encoding(data) or encoding
    decoder = codecs.getincrementaldecoder(encoding or "ascii")()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    while True:
        if encoding is None and not data.isascii():
            data += read(_SAMPLE_BYTES)
            encoding = guess_encoding(data)
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = newlines.decode(decoder.decode(data, final=not data), final=not data)
        except UnicodeError as error:
            before = data[: getattr(error, "start", 0)].decode(encoding or "ascii", "replace")
            line += before.count("\n")
            raise ValueError(
                f"{name}, line {line}, is not valid {encoding}. Name the file's encoding with "
                "encoding=, such as cp1252 or gbk. If it mixes encodings or is cut short, repair "
                "that line."
            ) from None
        line += text.count("\n")
        if text:
            yield text
        if not data:
            return
        data = read(_CHUNK_BYTES)


def guess_encoding(data: bytes, candidates: Sequence[str] = _CODE_PAGES) -> str:
    """Return UTF-8, or the likeliest of the `candidates`. The first of them wins a near tie."""
    import chardet

    # chardet would take UTF-8 with one stray byte for a code page, and garble all of it.
    text = data.decode("utf-8", "replace")
    n_invalid = text.count("\ufffd")
    n_valid = len(text) - len(text.encode("ascii", "ignore")) - n_invalid
    if n_valid > 2 * n_invalid or is_utf8(data):
        return "utf-8"
    # It scores the language too, so markup and lines of ASCII would outweigh the other text.
    sample = b" ".join(part for part in re.split(rb"[\r\n<>]", data) if not part.isascii())
    default = candidates[0]
    results = chardet.detect_all(
        sample or data,
        ignore_threshold=True,
        include_encodings=candidates,
        no_match_encoding=default,
        empty_input_encoding=default,
        compat_names=False,
    )
    # Loanwords in English, such as "naïve", fit several code pages about equally well.
    close = [r["encoding"] for r in results if r["confidence"] >= _TIE * results[0]["confidence"]]
    return default if default in close else close[0] or default


def marked_encoding(data: bytes) -> str | None:
    """Return the encoding that a byte order mark tells, or the zeros of UTF-16 without one."""
    if (encoding := _bom_encoding(data)) or 0 not in data[:64]:
        return encoding
    import chardet

    found = chardet.detect(data, max_bytes=1024, compat_names=False)["encoding"]
    return found if found in ("utf-16-le", "utf-16-be") else None


def is_utf8(data: bytes) -> bool:
    """Tell whether the bytes are UTF-8 with more than ASCII in it. They may stop anywhere."""
    with suppress(UnicodeDecodeError):
        return not codecs.getincrementaldecoder("utf-8")().decode(data).isascii()
    return False


def declared_encoding(page: bytes) -> str | None:
    """Return the codec named by saved HTTP headers, or a meta tag, or an XML declaration."""
    head = page[:_PRESCAN_BYTES].decode("latin-1")
    headers = _HTTP_HEADERS.match(head)
    content_type = headers and _CONTENT_TYPE.search(headers[0])
    if content_type and (codec := charset_of(content_type[1])):
        return codec
    for tag in _MARKUP.finditer(head):
        if tag["meta"] and tag["end"] and (codec := _meta_charset(tag["attributes"])):
            return codec
    declaration = _XML_DECLARATION.match(head)
    return _codec(declaration[1]) if declaration else None


def charset_of(content_type: str) -> str | None:
    """Return the codec that the value of a Content-Type header names."""
    found = _CHARSET.search(content_type)
    return _codec("".join(found.groups(""))) if found else None


def _bom_encoding(data: bytes) -> str | None:
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), None)


def _meta_charset(source: str) -> str | None:
    attributes: dict[str, str] = {}
    for name, *value in _ATTRIBUTE.findall(source):
        attributes.setdefault(name.lower(), "".join(value).lower())
    if "charset" in attributes:
        return _codec(attributes["charset"])
    is_pragma = attributes.get("http-equiv") == "content-type"
    return charset_of(attributes.get("content", "")) if is_pragma else None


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
