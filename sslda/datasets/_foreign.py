"""Name the formats that are not read, so that none is taken for a page or a table.

Libraries that tell a file's type know few of the formats that corpora come in.
"""

import re
from collections.abc import Collection

_SIGNATURES = {
    "PDF": rb"%PDF-\d",
    "RTF": rb"\{\\rtf",
    "SQLite": rb"SQLite format 3\x00",
    "pickle": rb"\x80[\x02-\x05][\x95(\]}cX]",
    "NumPy": rb"\x93NUMPY",
    "Arrow or Feather": rb"ARROW1\x00|FEA1.{0,8}\x00|\xff{4}..\x00\x00",
    "Avro": rb"Obj\x01",
    "ORC": rb"ORC.{0,2}[\x00-\x08]",
    "HDF5": rb"\x89HDF\r\n",
    "MATLAB": rb"MATLAB \d\.\d MAT-file",
    "R data": rb"RD[AX]\d\n[AX]\n|X\n\x00\x00",
    "SPSS": rb"\$FL[23]@",
    "Stata": rb"<stata_dta>",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
}
#: A file that marks a zip archive as a document.
_ZIP_MEMBERS = {
    "word/document.xml": "docx",
    "ppt/presentation.xml": "pptx",
    "xl/workbook.bin": "xlsb",
    "[Content_Types].xml": "Office",
    "META-INF/manifest.xml": "OpenDocument (ods or odt)",
    "META-INF/container.xml": "EPUB",
    "Index/Document.iwa": "Numbers or Pages",
}
_PROLOG = r"(?>(?:\s++|<!--(?s:.*?)(?:-->|\Z)|<[?!][^>]*+>)*)"
_TARGET, _FEATURE = r"[-+\d.,]++(?:[ \t]qid:\d+)?", r"(?:[ \t]++\d++:[-+\d.e]++)"
_MAIL = r"From \S+ +\w{3} \w{3} (?>.*?\d{4}).*+\n[\w-]+:"
_HTML = r"(?:html|head|body|div|p|br|a|span|h\d|table|li|img|b|i)\b"
# These begin a page, but a corpus in XML may have them further in. Custom elements have a hyphen.
_FIRST_IN_PAGE = (
    r"(?:article|aside|blockquote|center|dl|em|figure|font|form|header|link|main|meta|nav|noinclude"
    r"|onlyinclude|pre|script|section|strong|style|title)[\s>]|\w++-"
)
_STARTS = {
    "ARFF": r"(?>(?:%.*\n\s*)*)(?i:@relation)\s",
    "Matrix Market": r"%%MatrixMarket",
    "LIBSVM, SVMlight or LDA-C": r"(?>(?:#.*\n)*)"
    rf"(?:{_TARGET}{_FEATURE}{{5}}|{_TARGET}(?>{_FEATURE}+) *+(?:#.*)?\n{_TARGET}{_FEATURE})",
    "UCI bag of words": r"(?:\d+ *\n){3}\d+ \d+ \d+",
    "Vowpal Wabbit": r"(?:[-+\d][-+\d.,: ]*+(?<= )[^\s|]*+ ?\|.*\n){2}(?!\s*+[^\W\d])",
    "CoNLL": r"-DOCSTART-|# (?:sent_id|newdoc|global\.columns)\b|(?>(?:#.*\n)*)1(?:\t\S+){9}\n2\t"
    r"|(?:(?:\S+[ \t]){1,9}(?:O|[BIES]-[A-Za-z_-]+)\n+){5}",
    # One short mail is a page.
    "mbox": rf"{_MAIL}(?s:.{{50000}}|.*?\n(?-s:{_MAIL}))",
    "RSS or Atom": rf"{_PROLOG}<(?:rss|feed|rdf:RDF)[\s>]",
    # A declared document of another kind, or nested elements with none of HTML's among them.
    "XML or SGML": r"(?i:(?!(?:<\?xml[^>]*+>\s*+)?<!doctype[^>]*?(?:html|bookmark))"
    rf"(?:(?=<\?xml|<!doctype){_PROLOG}<(?!{_HTML})|{_PROLOG}<(?:docs?|corpus|tei)[\s>]"
    rf"|{_PROLOG}<(?!{_FIRST_IN_PAGE})(?=\w[^>]*+>\s*+<\w)"
    rf"(?!{_HTML}|(?s:.*?)(?:<{_HTML}|\[\[|\{{\{{))))",
    # A list of records, unless prose follows it, as in Markdown.
    "YAML": r"%YAML|(?>(?:#.*\n|---\n|\n)*)(?:[\w-]+:\n *)?- [\w-]+: .*\n(?= +\S.*\n| *- [\w-]+: )"
    r"(?!(?s:.*?)\n(?![\w-]++(?::|\Z))\w)",
    "JSON array of strings or lists": r'\[\s*(?:\[\s*(?:[-\d.]+,\s*)?)?"(?:[^"\\]++|\\.?)*+'
    r'(?:"[\s\]]*+,|"?[\s\]]*+\Z|"\]\n\[)',
    "Python literal": r"(?:\[\s*)?\{'\w+': ",
}
_SUFFIXES = {
    **dict.fromkeys([".yaml", ".yml"], "YAML"),
    **dict.fromkeys([".pkl", ".pickle", ".joblib"], "pickle"),
    **dict.fromkeys([".svm", ".libsvm", ".svmlight"], "LIBSVM or SVMlight"),
    **dict.fromkeys([".conll", ".conllu", ".iob"], "CoNLL"),
    **dict.fromkeys([".ldac", ".lda-c"], "LDA-C"),
    **{f".{name.lower()}": name for name in ("ARFF", "mbox", "RIS", "SQL", "TOML")},
    **{".vw": "Vowpal Wabbit", ".mtx": "Matrix Market", ".bib": "BibTeX"},
}


def binary_format(head: bytes) -> str | None:
    return next((n for n, mark in _SIGNATURES.items() if re.match(mark, head, re.DOTALL)), None)


def zip_format(paths: Collection[str]) -> str | None:
    if paths and all(path.endswith(".npy") for path in paths):
        return "NumPy"
    return next((name for path, name in _ZIP_MEMBERS.items() if path in paths), None)


def text_format(start: str) -> str | None:
    return next((name for name, mark in _STARTS.items() if re.match(mark, start)), None)


def suffix_format(suffix: str) -> str | None:
    return _SUFFIXES.get(suffix)
