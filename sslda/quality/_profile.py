"""An article's sections, sentences, words and language, which the extended indexes measure."""

import re
from collections import Counter
from itertools import chain

import regex

from sslda.quality import _version1
from sslda.quality._markup import Article
from sslda.quality._markup.wiki import Wiki
from sslda.text import count_stop_words, is_chinese, running_words, split_sentences

_DATE = re.compile(
    r"\b(20\d\d)-[01]\d-[0-3]\d|(20\d\d)年\d"
    r"|(?:[A-Z][a-z]{2,8} [0-3]?\d,|\d [^\W\d]{3,9}) (20\d\d)\b"
)
_CHINESE_PREFIXES = {"分类", "分類"}
_CHINESE_PARTICLE = re.compile("[是的为為于於]")
_NAME_OR_NUMBER = regex.compile(r"[\p{Lu}\p{N}][\p{Cased}\p{M}\p{N}'\u2019]*")
_ENGLISH_HEADINGS = {"References", "External links", "See also", "Further reading"}
_ENGLISH_SHARE = 0.2  # of stop words, at the least; English prose has about half
_FEW_WORDS = 20
_SAMPLE = 2000  # characters


class Profile:
    """An article's sections, sentences and words, split once for all the indexes.

    Prose is the paragraphs outside the appendices; the lead is the prose before any heading.
    """

    def __init__(self, article: Article, text: str, wiki: Wiki) -> None:
        self.article, self.text, self.wiki = article, text, wiki
        self.headings: list[str] = []
        self.items: list[str] = []
        self.appendix: list[str] = []
        sections: list[list[str]] = [[]]
        in_appendix = False
        for kind, words, level in article.blocks:
            if kind == "heading":
                self.headings.append(words)
                if level == 2:
                    in_appendix = wiki.is_appendix(words)
                if not in_appendix:
                    sections.append([])
            elif in_appendix:
                self.appendix.append(words)
            elif kind == "paragraph":
                sections[-1].append(words)
            elif kind == "item":
                self.items.append(words)
        self.lead, *self.sections = sections
        self.body = list(chain(*self.sections))
        self.paragraphs = self.lead + self.body
        #: The paragraphs that a reviewer would expect a citation in.
        self.claims = [paragraph for paragraph in self.body if len(paragraph) >= 100]
        self.prose = "\n".join(self.paragraphs)

        self.is_chinese = is_chinese(text)
        read_words = running_words if wiki.rules > 1 else _version1.running_words
        self.lead_words, self.body_words = (
            read_words("\n".join(part), "zh" if self.is_chinese else "auto")
            for part in (self.lead, self.body)
        )
        self.words = self.lead_words + self.body_words
        self.word_counts = Counter(self.words)
        #: Whether the built-in names, which are English and Chinese, are those of its wiki.
        self.has_known_names = wiki.rules == 1 or self._has_known_names()
        is_like_english = self.count("the of and is was") > 0.03 * len(self.words)
        self.is_english = is_like_english and self.has_known_names

        split = split_sentences if wiki.rules > 1 else _version1.split_sentences
        language = "en" if self.is_english else "auto"
        self.sentences = [split(paragraph, language) for paragraph in self.paragraphs]
        self.all_sentences = list(chain(*self.sentences))

        dates = _DATE.findall("\n".join(article.notes))
        self.source_years = [int("".join(groups)) for groups in dates]

    def count(self, words: str) -> int:
        return sum(self.word_counts[word] for word in words.split())

    def knows(self, *kinds: str) -> bool:
        """Tell whether the wiki's names for some kinds of templates, or "appendix", are known."""
        can_match = self.article.names_templates or kinds == ("appendix",)
        return self.has_known_names or (can_match and self.wiki.given.issuperset(kinds))

    def _has_known_names(self) -> bool:
        """Tell an English or a Chinese page. No mark of the grade is left in what this reads."""
        prefixes = self.article.category_prefixes
        if prefixes and prefixes.isdisjoint({"category", *_CHINESE_PREFIXES}):
            return False
        # Names and numbers tell no language. A page without prose is judged by its lists.
        sample = (self.prose or self.text)[:_SAMPLE]
        small = _NAME_OR_NUMBER.sub(" ", sample)
        if self.is_chinese or prefixes & _CHINESE_PREFIXES:
            return True
        if is_chinese(" ".join(small.split())) and _CHINESE_PARTICLE.search(small):
            return True
        words = Counter(running_words(small))
        if 2 * sum(count for word, count in words.items() if word.isascii()) < words.total():
            return False
        n_english, n_rival = count_stop_words(words)
        share = n_english / max(words.total(), 1)
        if n_english >= n_rival and share > _ENGLISH_SHARE:
            return True
        if "category" in prefixes or not _ENGLISH_HEADINGS.isdisjoint(self.headings):
            # Other wikis have these too, in pages that were translated, so the prose may object.
            is_plausible = 2 * share > _ENGLISH_SHARE or words.total() < _FEW_WORDS
            return not self.words or (is_plausible and n_rival <= n_english + 1)
        # A few words may be in any language, but a count is right if no template is unknown.
        kinds = {template.kind for template in self.article.templates or []}
        return words.total() < _FEW_WORDS and n_english >= n_rival and "other" not in kinds
