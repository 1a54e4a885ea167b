"""An article's parts, cut up once for all the extended indexes."""

import re
from collections import Counter
from itertools import chain

from sslda.quality._markup.article import CITATION, Article
from sslda.text import is_chinese, segment

_APPENDIX = re.compile(
    r"(?:notes and |references and )?(?:references?|(?:foot)?notes?)|citations|sources|bibliography"
    r"|further reading|external links?|see also|works cited|literature"
    r"|notes et références|références|bibliographie|liens externes|voir aussi"
    r"|einzelnachweise|literatur|weblinks|siehe auch|referencias|enlaces externos"
    r"|[参參]考(?:[资資]料|文[献獻]|[来來]源)?|[注註][释釋]|[脚腳][注註]|[参參][见見]"
    r"|外部(?:链接|連結|鏈接)|延伸[阅閱][读讀]"
)
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)?")  # noqa: RUF001
_SENTENCE_END = re.compile(
    rf"""(?<=[.!?])["”)]?{CITATION}*+\s++(?=["“(]?[^\W\da-z])|(?<=[。！？])”?{CITATION}*+"""  # noqa: RUF001
)
_DATE = re.compile(
    r"\b(20\d\d)-[01]\d-[0-3]\d|(20\d\d)年\d"
    r"|(?:[A-Z][a-z]{2,8} [0-3]?\d,|\d [^\W\d]{3,9}) (20\d\d)\b"
)


class Profile:
    """Prose is the paragraphs outside the appendices; the lead is the prose before any heading."""

    def __init__(self, article: Article, text: str) -> None:
        self.article, self.text = article, text
        self.headings: list[str] = []
        self.items: list[str] = []
        self.appendix: list[str] = []
        sections: list[list[str]] = [[]]
        in_appendix = False
        for kind, words, level in article.blocks:
            if kind == "heading":
                self.headings.append(words)
                if level == 2:
                    in_appendix = _APPENDIX.fullmatch(words.lower()) is not None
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
        self.sentences = [
            [sentence for sentence in _SENTENCE_END.split(paragraph) if sentence]
            for paragraph in self.paragraphs
        ]
        self.all_sentences = list(chain(*self.sentences))

        split = segment if is_chinese(text) else str
        self.lead_words, self.body_words = (
            _WORD.findall(split("\n".join(part)).lower()) for part in (self.lead, self.body)
        )
        self.words = self.lead_words + self.body_words
        self.word_counts = Counter(self.words)
        self.is_english = self.count("the of and is was") > 0.03 * len(self.words)

        dates = _DATE.findall("\n".join(article.notes))
        self.source_years = [int("".join(groups)) for groups in dates]

    def count(self, words: str) -> int:
        return sum(self.word_counts[word] for word in words.split())
