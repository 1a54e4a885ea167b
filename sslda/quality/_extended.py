"""The extended indexes, by quality dimension. docs/indexes.md defines each."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import nan

from sslda.quality._markup import CITATION
from sslda.quality._profile import Profile

_MONTH = "(?:Jan|Febr)uary|March|April|May|June|July|August|(?:Septem|Octo|Novem|Decem)ber"
_DATE_TITLE = re.compile(rf"\d{{4}}年?|(?:{_MONTH}) \d+|\d+ (?:{_MONTH})|\d+月\d+日")
_SYLLABLE = re.compile("[aeiouy]+")
_COMMAS = "\u060c\u1363\u104a\u3001"  # Arabic, Ethiopic, Burmese and Japanese
_SEMICOLONS = "\u061b\u1364"  # Arabic and Ethiopic


Measure = Callable[[Profile], float]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else nan


def _mean(values: Iterable[float]) -> float:
    listed = list(values)
    return _ratio(sum(listed), len(listed))


def _median(values: Sequence[float]) -> float:
    return statistics.median(values) if values else nan


def _variation(values: Sequence[float]) -> float:
    """Return the coefficient of variation."""
    mean = _mean(values)
    return _ratio(math.sqrt(_mean((value - mean) ** 2 for value in values)), mean)


def _lengths(texts: Iterable[str]) -> list[int]:
    return list(map(len, texts))


def _size(texts: Iterable[str]) -> int:
    return sum(map(len, texts))


def _section_lengths(p: Profile) -> list[int]:
    return [_size(section) for section in p.sections if section]


def _uncited_length(p: Profile) -> int:
    return sum(len(paragraph) - paragraph.rfind(CITATION) - 1 for paragraph in p.body)


def _rate(count: Measure) -> Measure:
    return lambda p: _ratio(1000 * count(p), len(p.words))


def _english(measure: Measure) -> Measure:
    return lambda p: measure(p) if p.is_english else nan


def _by_name(measure: Measure, *kinds: str) -> Measure:
    """Where a measure looks for names that may not be the wiki's, finding none tells nothing."""
    return lambda p: measure(p) or (0 if (p.knows(*kinds) if kinds else p.has_known_names) else nan)


def _word_rate(words: str) -> Measure:
    return _english(_rate(lambda p: p.count(words)))


def _punctuation_rate(*signs: str, other_scripts: str = "") -> Measure:
    def count(p: Profile) -> float:
        # Chinese keeps the comma of Japanese for lists.
        others = other_scripts if p.wiki.rules > 1 and not p.is_chinese else ""
        return sum(map(p.prose.count, [*signs, *others]))

    return _rate(count)


def _note_share(pattern: str) -> Measure:
    search = re.compile(pattern).search
    return lambda p: _mean(search(note) is not None for note in p.article.notes)


def _opening_share(*words: str) -> Measure:
    return _english(lambda p: _mean(s.startswith(words) for s in p.all_sentences))


def _templates(*kinds: str) -> Measure:
    def count(p: Profile) -> float:
        templates = p.article.templates
        return nan if templates is None else sum(t.kind in kinds for t in templates)

    return _by_name(count, *kinds)


def _fields(p: Profile, kind: str) -> list[tuple[str, ...]]:
    templates = p.article.templates or []
    return [t.fields for t in templates if t.kind == kind and t.fields is not None]


def _source_share(names: str) -> Measure:
    wanted = set(names.split())
    return _by_name(lambda p: _mean(not wanted.isdisjoint(each) for each in _fields(p, "source")))


def _keywords(words: list[str]) -> Counter[str]:
    """Count the content words, taken to be the long ones."""
    return Counter(word for word in words if len(word) >= (4 if word.isascii() else 2))


def _lead_in_body(p: Profile) -> float:
    body = set(p.body_words)
    return _mean(word in body for word in _keywords(p.lead_words))


def _body_in_lead(p: Profile) -> float:
    lead = set(p.lead_words)
    return _mean(word in lead for word, _ in _keywords(p.body_words).most_common(50))


def _reading_ease(p: Profile) -> float:
    """Flesch's reading ease (1948), with a syllable for each run of vowels."""
    counts = p.word_counts.items()
    syllables = sum(n * max(1, len(_SYLLABLE.findall(word))) for word, n in counts)
    return 206.835 - 1.015 * len(p.words) / len(p.all_sentences) - 84.6 * syllables / len(p.words)


def _repeated_openings(p: Profile) -> float:
    return _mean(first[:3] == second[:3] for first, second in pairwise(p.all_sentences))


def _logical_quotation(p: Profile) -> float:
    outside, inside = (sum(map(p.prose.count, ends)) for ends in (('".', '",'), ('."', ',"')))
    return _ratio(outside, outside + inside)


BY_DIMENSION: dict[str, dict[str, Measure]] = {}
BY_DIMENSION["timeliness"] = {
    "latest_source_year": lambda p: max(p.source_years, default=nan),
    "median_source_year": lambda p: _median(p.source_years),
    "dated_word_rate": _word_rate("currently recently now today current recent presently"),
}
BY_DIMENSION["correctness"] = {
    "words": lambda p: len(p.words),
    "distinct_words": lambda p: len(p.word_counts),
    "cleanup_banners": _templates("cleanup"),
    "citations_needed": _templates("citation_needed"),
    "inline_cleanup_rate": _rate(_templates("citation_needed", "inline_cleanup", "dead_link")),
    "weasel_word_rate": _word_rate(
        "some many several often usually generally probably perhaps various widely believed "
        "considered reportedly arguably"
    ),
    "peacock_word_rate": _word_rate(
        "famous great legendary best notable renowned prestigious leading popular important "
        "acclaimed outstanding excellent unique"
    ),
    "attribution_rate": _word_rate("wrote according described stated said noted argued called"),
}
BY_DIMENSION["integrity"] = {
    "citation_rate": _rate(lambda p: p.article.citations),
    "footnotes": lambda p: len(p.article.notes),
    "citations_per_footnote": lambda p: _ratio(p.article.citations, len(p.article.notes)),
    "cited_sentence_share": lambda p: _ratio(
        len(re.findall(f"{CITATION}+", p.prose)), len(p.all_sentences)
    ),
    "cited_length": lambda p: _size(p.body) - _uncited_length(p),
    "uncited_length": _uncited_length,
    "uncited_length_share": lambda p: _ratio(_uncited_length(p), _size(p.body)),
    "longest_uncited_run": lambda p: max(_lengths(" ".join(p.body).split(CITATION))),
    "uncited_paragraphs": lambda p: sum(CITATION not in claim for claim in p.claims),
    "uncited_paragraph_share": lambda p: _mean(CITATION not in claim for claim in p.claims),
    "cited_ending_share": lambda p: _mean(CITATION in claim[-3:] for claim in p.claims),
    "uncited_section_share": lambda p: _mean(
        CITATION not in "".join(section) for section in p.sections if section
    ),
    "lead_citations": lambda p: "".join(p.lead).count(CITATION),
    "footnote_length": lambda p: _median(_lengths(p.article.notes)),
    "footnote_year_share": _note_share(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)"),
    "footnote_page_share": _by_name(_note_share(r"\bpp?\b\.? ?\d|\bpages? \d|\d[页頁]")),
    "citation_templates": _templates("source"),
    "citation_templates_per_footnote": lambda p: _ratio(
        _templates("source")(p), len(p.article.notes)
    ),
    "fields_per_source": lambda p: _mean(map(len, _fields(p, "source"))),
    "source_publisher_share": _source_share("publisher work journal newspaper website"),
    "source_access_date_share": _source_share("accessdate access-date"),
    "appendix_entries": _by_name(lambda p: len(p.appendix), "appendix"),
    "infoboxes": _templates("infobox"),
    "infobox_fields": lambda p: max(map(len, _fields(p, "infobox")), default=nan),
    "lead_length": lambda p: _size(p.lead),
    "lead_share": lambda p: _ratio(_size(p.lead), _size(p.paragraphs)),
    "lead_paragraphs": lambda p: len(p.lead),
    "lead_words_in_body": _lead_in_body,
    "body_keywords_in_lead": _body_in_lead,
}
BY_DIMENSION["readability"] = {
    "heading_rate": _rate(lambda p: len(p.headings)),
    "section_length": lambda p: _mean(_section_lengths(p)),
    "longest_section": lambda p: max(_section_lengths(p), default=nan),
    "short_section_share": lambda p: _mean(size < 400 for size in _section_lengths(p)),
    "paragraphs": lambda p: len(p.paragraphs),
    "paragraph_length": lambda p: _mean(_lengths(p.paragraphs)),
    "median_paragraph_length": lambda p: _median(_lengths(p.paragraphs)),
    "longest_paragraph": lambda p: max(_lengths(p.paragraphs), default=nan),
    "one_sentence_paragraph_share": lambda p: _mean(len(each) == 1 for each in p.sentences),
    "sentence_words": lambda p: _ratio(len(p.words), len(p.all_sentences)),
    "word_length": lambda p: _ratio(_size(p.words), len(p.words)),
    "reading_ease": _english(_reading_ease),
    "word_variety": lambda p: _ratio(len(set(p.words[:500])), len(p.words[:500])),
    "repeated_opening_share": _repeated_openings,
    "timeline_opening_share": _opening_share("In ", "On "),
    "pronoun_opening_share": _opening_share("He ", "She ", "It ", "They ", "This ", "There "),
    "clause_word_rate": _word_rate("that although though while despite after before when because"),
    "present_tense_rate": _word_rate("is are has have will can"),
    "also_rate": _word_rate("also"),
    "comma_rate": _punctuation_rate(",", "\N{FULLWIDTH COMMA}", other_scripts=_COMMAS),
    "semicolon_rate": _punctuation_rate(";", "\N{FULLWIDTH SEMICOLON}", other_scripts=_SEMICOLONS),
    "colon_rate": _punctuation_rate(":", "\N{FULLWIDTH COLON}"),
    "parenthesis_rate": _punctuation_rate("(", "\N{FULLWIDTH LEFT PARENTHESIS}"),
    "em_dash_rate": _punctuation_rate("\N{EM DASH}"),
    "capital_rate": _english(_rate(lambda p: len(re.findall(" [A-Z]", p.prose)))),
    "prose_share": lambda p: _ratio(_size(p.paragraphs), _size(b.text for b in p.article.blocks)),
    "list_share": lambda p: _ratio(_size(p.items), _size(b.text for b in p.article.blocks)),
    "pictures": lambda p: len(p.article.pictures),
    "picture_rate": _rate(lambda p: len(p.article.pictures)),
    "captions": lambda p: sum(bool(picture.caption) for picture in p.article.pictures),
    "caption_length": lambda p: _mean(len(x.caption) for x in p.article.pictures if x.caption),
}
BY_DIMENSION["usability"] = {
    "link_rate": _rate(lambda p: len(p.article.links)),
    "links_per_target": lambda p: _ratio(len(p.article.links), len(set(p.article.links))),
    "date_link_rate": _by_name(
        _rate(lambda p: sum(map(bool, map(_DATE_TITLE.fullmatch, p.article.links))))
    ),
    "external_links": lambda p: len(p.article.external_links),
    "external_links_per_footnote": lambda p: _ratio(
        len(p.article.external_links), len(p.article.notes)
    ),
    "categories": lambda p: nan if p.article.categories is None else p.article.categories,
    "alt_text_share": lambda p: _mean(bool(picture.alt) for picture in p.article.pictures),
}
BY_DIMENSION["uniformity"] = {
    "section_length_spread": lambda p: _variation(_section_lengths(p)),
    "paragraph_length_spread": lambda p: _variation(_lengths(p.paragraphs)),
    "sentence_length_spread": lambda p: _variation(_lengths(p.all_sentences)),
    "title_case_heading_share": _english(
        lambda p: _mean(re.search(" [A-Z]", heading) is not None for heading in p.headings)
    ),
    "no_break_spaces": lambda p: sum(block.text.count("\xa0") for block in p.article.blocks),
    "no_break_space_rate": _punctuation_rate("\xa0"),
    "hyphenated_range_rate": _rate(lambda p: len(re.findall(r"-(?<=\d-)\d", p.text))),
    "footnote_dash_range_share": _note_share("\N{EN DASH}(?<=\\d.)\\d"),
    "footnote_hyphen_range_share": _by_name(_note_share(r"pp?\.? ?\d{1,5}-\d")),
    "logical_quotation_share": _english(_logical_quotation),
}
MEASURES = {name: measure for group in BY_DIMENSION.values() for name, measure in group.items()}
