"""Split a paragraph into sentences, in any script.

The signs that end one are those of Unicode's UAX #29. A full stop is then judged by the words on
both sides of it, as in Punkt (Kiss and Strunk, 2006), but by fixed lists.
"""

import regex

# The Burmese comma counts as a terminal in Unicode, and the Tibetan shad does not.
_TERMINAL = r"[[\p{Sentence_Terminal}\u0f0d\u0f0e\u037e]--\u104a]"
# What keyboards give for the Greek question mark, and the Armenian, Ethiopic and Indic full stops.
_TYPED_TERMINAL = (
    r";(?<=\p{Greek}{2};)|:(?<=\p{Armenian}:)|[:\u1361]{2}(?<=\p{Ethiopic} ?..)"
    r"|\|(?<=[\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Oriya}] ?\|)"
)
# A quotation mark that opens in one language closes in another, so the space after it decides.
_CLOSER = r"""[\p{Pe}\p{Pf}"'\x00-\x08]|\p{Pi}(?!\S)|\p{Zs}\xbb(?!\w)"""
_END = regex.compile(
    rf"(?=[{_TERMINAL};:|\u1361])((?:{_TERMINAL}|{_TYPED_TERMINAL})++)((?:{_CLOSER})*+)(\s*+)",
    regex.V1,
)
# Matched backwards from the end of a line. Thai and Lao may write no stop.
_LINE_END = regex.compile(
    rf"(?:(?P<ellipsis>\.\.\.|…|⋯)|(?P<stop>{_TERMINAL}|{_TYPED_TERMINAL})"
    r"""|(?P<stopless>[\p{Thai}\p{Lao}]))[\s\p{Pe}\p{Pf}\p{Pi}\p{Cf}"']*""",
    regex.V1 | regex.REVERSE,
)
_NEXT_WORD = regex.compile(r"[^\w]{0,5}+(?:(\p{Sentence_Break=Lower})|(\w{1,12}+\.?))")
_LAST_WORD = regex.compile(r"""(?r)[^\s\p{Ps}\p{Pi}"\x00-\x08]{0,20}""")
_FOOTNOTE_MARK = regex.compile(r"[\x00-\x08]")
_CHINESE_OR_JAPANESE = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_NEEDS_NO_SPACE = regex.compile(rf"(?<={_CHINESE_OR_JAPANESE})(?:[!?]|\.{_CHINESE_OR_JAPANESE})")
_WIDE_DECIMAL_POINT = regex.compile(r"(?<=\d)\uff0e")
# After these a Japanese sentence goes on from a quotation, and Khmer spells "etc.".
_CONTINUATION = regex.compile(r"(?<=[\p{Pe}\p{Pf}])(?:と|って)|ល។")

# One letter, where that is no whole syllable; or short parts with stops between, as in "Ph.D".
_INITIAL = regex.compile(
    r"(?:\p{L}{1,2}\.-?|\p{L}+-)*[\p{L}--\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}]\p{M}*"
    r"|(?:(?:\p{L}\p{M}*){1,3}\.)+(?:\p{L}\p{M}*){1,2}",
    regex.V1,
)
_ORDINAL = regex.compile(r"(?:\d\d?\.[\p{Pd}/]?)*\d{1,3}|[IVX]{2,5}")
#: Abbreviations that stand before a name or a number, and so end no sentence.
_TITLES = frozenset(
    """Mr Mrs Ms Messrs Dr Drs Prof Rev Fr Hon St Ste Sts Mt Ft Gen Col Maj Capt Lt Sgt Cpl Pvt Adm
    Brig Cmdr Gov Sen Rep Pres v vs cf e.g i.e viz approx ca Vol Fig Hr Hl hl Nr Bd bzw vgl sog ggf
    inkl evtl geb gest z.B d.h Mme Mlle MM Mgr Sra Srta Dra Dott Sig Ing dr prof mr ir ing drs dhr
    mevr bijv św ul im tzw np sv Doç им ул св проф акад ген см вул श्री प्रो""".split()  # noqa: SIM905
)
#: Those that may also end one.
_ABBREVIATIONS = frozenset(
    """Jr Sr Inc Ltd Co Corp Bros Dept Univ Ave No etc al ed eds Jan Feb Aug Sept Oct Nov Dec usw
    Chr Jh Mio Mrd Abs Str гг вв др тыс млн руб""".split()  # noqa: SIM905, RUF001
)
#: Words that start a sentence far more often than they follow an initial or an ordinal.
_OPENERS = frozenset(
    """The A An This These That There It Its He His She Her They Their We In On At As After By For
    From During When While However But Although Der Die Das Ein Eine Er Sie Es Im Am Nach Dann
    Danach Le Les Il Elle Ils En Los Het Hij Он Она Они Это""".split()  # noqa: SIM905
)
#: Words that look like an initial, and often end a sentence.
_FINAL_WORDS = frozenset("है हैं था थी थे थीं हो हूँ हूं हों की दी ली छ છે ਹੈ ਸੀ না é è".split())  # noqa: SIM905
_LONGEST_ABBREVIATION = 3  # letters, of those before a number that no list holds

_THAI_OR_LAO = r"[[\p{Thai}\p{Lao}]&&[\p{L}\p{M}]]"
_HAS_THAI_OR_LAO = regex.compile(r"[\u0e01-\u0eff]")
_AFTER_THAI_STOP = regex.compile(rf"(?<={_THAI_OR_LAO}\.\s)", regex.V1)
# Spaces also follow the signs of repetition and shortening, and set off names, the items of a
# list, and clauses. So one side must be long, and the next word no conjunction or abbreviation.
_SPACE_AS_END = regex.compile(
    rf"(?<={_THAI_OR_LAO})(?<![ๆฯໆຯ])"
    rf"(?:(?<={_THAI_OR_LAO}{{8}})|(?=[\x00-\x08]*+ {_THAI_OR_LAO}{{8}}))"
    rf"[\x00-\x08]*+ \K(?={_THAI_OR_LAO}{{1,3}}+(?!\.))"
    r"(?![ๆฯໆ]|และ|หรือ|ซึ่ง|แต่|โดย|เพื่อ|เช่น|ได้แก่|คือ|ແລະ|ຫຼື)",
    regex.V1,
)


def split_sentences(paragraph: str, language: str = "auto") -> list[str]:
    """Return a paragraph's sentences. A control character stands for a footnote's mark.

    Of a `language`, only "en" matters: English writes no ordinal with a full stop.
    """
    # Thai ends a sentence with a space and keeps the stop for abbreviations. Lao does either.
    ends_by_space = bool(
        not paragraph.isascii() and _HAS_THAI_OR_LAO.search(paragraph) and "." not in paragraph[-3:]
    )
    cuts = [end.end() for end in _END.finditer(paragraph) if _is_end(end, language)]
    if ends_by_space:
        cuts = [at for at in cuts if not _AFTER_THAI_STOP.match(paragraph, at)]
        cuts = sorted(cuts + [end.end() for end in _SPACE_AS_END.finditer(paragraph)])
    spans = zip([0, *cuts], [*cuts, None], strict=True)
    return [sentence for start, end in spans if (sentence := paragraph[start:end].strip())]


def ending_of(line: str) -> str:
    """Return how a line ends: "stop", "ellipsis", "stopless" in a script with no stop, or ""."""
    match = _LINE_END.match(line)
    return (match and match.lastgroup) or ""


def _is_end(end: regex.Match[str], language: str) -> bool:
    text, (signs, closers, space) = end.string, end.groups()
    following = _NEXT_WORD.match(text, end.end())
    if following is None:
        return False
    is_lower, word = following.groups()
    if not signs.isascii():
        is_decimal = _WIDE_DECIMAL_POINT.match(text, end.start())
        return not (is_decimal or _CONTINUATION.match(text, end.end()))
    if not space:
        return _NEEDS_NO_SPACE.match(text, end.start()) is not None
    if is_lower:
        return False
    if signs != "." or (closers and _FOOTNOTE_MARK.search(closers)):
        return True
    last = _LAST_WORD.match(text, 0, end.start())[0]
    if last in _TITLES:
        return False
    if word[0].isdigit():
        return len(last) > _LONGEST_ABBREVIATION and last.isalpha() and last not in _ABBREVIATIONS
    if word in _OPENERS or last in _FINAL_WORDS:
        return True
    is_ordinal = language != "en" and _ORDINAL.fullmatch(last)
    return not (is_ordinal or last in _ABBREVIATIONS or _INITIAL.fullmatch(last))
