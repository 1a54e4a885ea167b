"""Check the content indexes on spoiled articles and shuffled grades, and the missing keywords."""

import warnings

import numpy as np
import pandas as pd

from sslda import QualityForestClassifier, QualityIndexes, TopicCoverage

PARAGRAPH = 100  # characters; a shorter line is a heading or a cell


def shuffle_words(text: str, rng: np.random.Generator) -> str:
    """Shuffle the words within each line, so that the layout stays."""
    return "\n".join(" ".join(rng.permutation(line.split())) for line in text.split("\n"))


def paragraphs_in(lines: list[str]) -> list[int]:
    return [row for row, line in enumerate(lines) if len(line) >= PARAGRAPH]


def mix_subjects(texts: list[str], rng: np.random.Generator) -> tuple[list[str], list[str]]:
    """Return the texts of several paragraphs, and copies with half of those from one other text."""
    split = [text.split("\n") for text in texts]
    sources = [[lines[row] for row in paragraphs_in(lines)] for lines in split]
    sizes = np.array([len(source) for source in sources])
    chosen = np.flatnonzero(sizes > 1)
    for number in chosen:
        lines = split[number]
        rows = np.sort(rng.permutation(paragraphs_in(lines))[: sizes[number] // 2])
        others = np.setdiff1d(np.flatnonzero(sizes >= min(len(rows), np.sort(sizes)[-2])), number)
        for row, paragraph in zip(rows, sources[rng.choice(others)], strict=False):
            lines[row] = paragraph
    return [texts[number] for number in chosen], ["\n".join(split[number]) for number in chosen]


def is_flagged(model: QualityForestClassifier, table: pd.DataFrame) -> np.ndarray:
    flags = []
    for row in range(len(table)):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.predict(table[row : row + 1])
        flags.append(any("unlike the training" in str(each.message) for each in caught))
    return np.array(flags)


def keyword_precision(missing_keywords, texts: list[str], coverage: TopicCoverage) -> float:
    """Give the first tenth of each text, and return the share of listed words that the rest has."""
    find_words, hits = coverage.lda_.vectorizer_.build_analyzer(), []
    for text in texts:
        words = set(find_words(text))
        hits += [word in words for word in missing_keywords(text[: len(text) // 10]).index]
    return float(np.mean(hits))


def main() -> None:
    # The tests import this file from the project's root, where the others have another name.
    from corpora import articles_file, parser_with_data, print_header, print_row, read_rows

    rows = pd.DataFrame(read_rows(articles_file(parser_with_data(__doc__).parse_args().data)))
    table = QualityIndexes(n_jobs=-1).transform(rows["wikitext"])
    is_train, y, rng = rows["split"] == "train", rows["label"], np.random.default_rng(0)
    train, test, is_featured = table[is_train], table[~is_train], y[~is_train] == "FA"
    model = QualityForestClassifier(n_jobs=-1, random_state=0).fit(train, y[is_train])
    measure, figures = model.content_.transform, {}

    shuffled = test.assign(text=[shuffle_words(text, rng) for text in test["text"]])
    is_above = measure(test["text"]) > measure(shuffled["text"])
    figures["fluency is above that of the shuffled words"] = is_above["fluency"].mean()
    whole, mixed = mix_subjects(test["text"].tolist(), rng)
    figures["cohesion is above that of the mixed copy"] = (measure(whole) > measure(mixed))[
        "cohesion"
    ].mean()
    with warnings.catch_warnings(action="ignore"):
        figures["shuffled FA graded FA"] = np.mean(model.predict(shuffled[is_featured]) == "FA")
    figures["shuffled FA with a warning"] = is_flagged(model, shuffled[is_featured]).mean()
    figures["untouched articles with a warning"] = is_flagged(model, test).mean()

    featured, better = test["text"][is_featured].tolist(), ["B", "GA", "FA"]
    listers = {"neighbours": lambda text: model.coverage_.missing_keywords(text, grades=better)}
    for n_topics in 3, 30:
        listers[f"{n_topics} topics"] = (
            TopicCoverage(n_topics, random_state=0).fit(train["text"]).missing_keywords
        )
    for name, lister in listers.items():
        figures[f"missing keywords that the rest has, by {name}"] = keyword_precision(
            lister, featured, model.coverage_
        )

    figures["out-of-bag error with shuffled grades"] = model.fit(
        train, rng.permutation(y[is_train])
    ).oob_error_
    print_header("on the test articles", "share")
    for name, share in figures.items():
        print_row([name, f"{share:.3f}"])


if __name__ == "__main__":
    main()
