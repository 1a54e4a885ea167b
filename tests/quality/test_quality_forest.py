"""QualityForestClassifier: grades, out-of-bag figures, importances and explanations."""

import pickle

import naive
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from test_sklearn import with_estimator_checks

from sslda import QualityForestClassifier, QualityIndexes, TopicCoverage
from sslda._trees import from_sklearn
from sslda.quality._importance import permutation_losses, shapley_values

ARTICLES = [
    "The owl is a bird.",
    "The owl is a bird of prey.\n== Diet ==\nIt eats [[vole]]s.",
    "The owl is a bird of prey.<ref>Lee</ref>\n== Diet ==\nIt eats [[vole]]s at dusk.<ref>Wu</ref>",
] * 6
GRADES = ["Stub", "C", "FA"] * 6


def forest(n_estimators=30, **params):
    return QualityForestClassifier(n_estimators, **{"random_state": 0} | params)


def graded(n_rows=240):
    """Return a table whose grade follows citations and, less, length. Nothing else matters."""
    rng = np.random.default_rng(0)
    columns = ["citations", "length", "sections", "subsections", "mine"]
    table = pd.DataFrame(rng.random((n_rows, 5)), columns=columns).assign(watchers=np.nan)
    table.loc[::7, "sections"] = np.nan
    merit = 3 * table["citations"] + table["length"] + rng.normal(0, 0.1, n_rows)
    return table, np.array(["B", "GA", "FA"], object)[np.digitize(merit, [1.5, 2.5])]


@pytest.mark.filterwarnings("ignore")  # the checks pass -1 and the like on purpose
@with_estimator_checks([QualityForestClassifier(10)], None)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_grades_articles_and_can_be_searched():
    pipe = make_pipeline(QualityIndexes(), forest())
    grid = {"coverage__n_components": [2], "n_estimators": [7], "estimator__max_depth": [3]}
    grid = {f"qualityforestclassifier__{name}": values for name, values in grid.items()}
    search = GridSearchCV(pipe, grid, cv=2, error_score="raise").fit(ARTICLES, GRADES)
    assert search.predict(ARTICLES).tolist() == GRADES
    best = search.best_estimator_[-1]
    assert best.coverage_.lda_.n_components_ == 2
    assert (len(best.estimator_.estimators_), best.estimator_.max_depth) == (7, 3)
    assert best.estimator_.max_features == int(np.log2(len(best.index_names_))) + 1
    assert best.importances_.loc["topic_coverage", "dimension"] == "integrity"
    assert pipe[-1].coverage == "auto"
    twin = pickle.loads(pickle.dumps(search.best_estimator_))
    np.testing.assert_array_equal(twin.predict_proba(ARTICLES), search.predict_proba(ARTICLES))


@pytest.mark.parametrize(("n_known", "tried"), [(1, 1), (3, 2), (15, 4), (16, 5)])
def test_a_split_tries_log2_of_the_known_indexes_plus_one(n_known, tried):
    table = np.column_stack([np.eye(20)[:, :n_known], np.full((20, 20), np.nan)])
    assert forest(2).fit(table, [0, 1] * 10).estimator_.max_features == tried


def test_coverage_can_be_off_or_by_topic():
    table = QualityIndexes(False).transform(ARTICLES)
    off = forest(coverage=None).fit(table, GRADES)
    plain = forest().fit(table.drop(columns="text"), GRADES)
    assert off.coverage_ is plain.coverage_ is None
    assert forest().fit(table.assign(text=np.nan), GRADES).coverage_ is None
    pd.testing.assert_frame_equal(off.importances_, plain.importances_)

    with sklearn.config_context(transform_output="pandas"):
        model = forest(coverage=TopicCoverage(2, per_topic=True), content=None).fit(table, GRADES)
    covered = model.importances_.filter(like="topic_coverage", axis=0)
    assert covered["dimension"].tolist() == ["integrity"] * 3
    by_column = pd.Series(model.feature_importances_, table.columns)
    assert by_column["text"] == pytest.approx(covered["gini"].sum())
    assert by_column["length"] == model.importances_.loc["length", "gini"]
    assert by_column["watchers"] == 0
    with pytest.raises(ValueError, match="coverage=None turns that part off"):
        off.set_params(coverage__n_components=2)


def test_a_column_transformer_keeps_the_text_and_the_dimensions():
    step = (QualityIndexes(False), ["content"])
    columns = make_column_transformer(step, remainder="passthrough").set_output(transform="pandas")
    rows = pd.DataFrame({"content": ARTICLES, "views": 1})
    dimensions = make_pipeline(columns, forest()).fit(rows, GRADES)[-1].importances_["dimension"]
    names = ["qualityindexes__length", "topic_coverage", "remainder__views"]
    assert dimensions[names].tolist() == ["correctness", "integrity", "other"]


def test_an_even_chance_of_two_grades_scores_between_them():
    table, y = [[0], [1], [2], [3], [3], [4]], ["Stub", "B", "GA", "GA", "FA", "FA"]
    model = QualityForestClassifier(estimator=DecisionTreeClassifier()).fit(table, y)
    assert model.grades_.tolist() == ["Stub", "B", "GA", "FA"]
    assert model.predict_score([[0], [1], [2], [3], [4]]).tolist() == [0, 1, 2, 2.5, 3]


@pytest.mark.parametrize(
    ("y", "grades", "scores"),
    [
        (["fa", "Start-Class", "a", "FL", "c"], None, [3, 0, 2, 3, 1]),
        (["AdQ", "BD", "BA", "A"], None, [3, 0, 2, 1]),
        ([10, 2, 9], None, [2, 0, 1]),
        ([1, 2, 3], [3, 2, 1], [2, 1, 0]),
        (pd.Categorical(["good", "poor"], ["", "poor", "good"], ordered=True), None, [1, 0]),
        (["good", "poor"], ["poor", "fair", "good"], [2, 0]),
    ],
)
def test_the_order_of_grades(y, grades, scores):
    model = QualityForestClassifier(grades=grades, estimator=DecisionTreeClassifier())
    table = np.eye(len(y))
    assert model.fit(table, y).predict_score(table).tolist() == scores


def test_an_unknown_order_is_never_taken_from_the_alphabet():
    model = forest().fit([[0], [1]] * 5, ["poor", "good"] * 5)
    assert model.grades_ is None
    assert model.predict([[0]]).tolist() == ["poor"]
    for method in model.predict_score, model.explain:
        with pytest.raises(ValueError, match="worst first"):
            method([[0]])


def test_out_of_bag_figures_match_scikit_learns():
    table, y = graded()
    model = QualityForestClassifier(estimator=RandomForestClassifier(60, random_state=1))
    model.fit(table, y)
    known = table.drop(columns="watchers").to_numpy()
    for n_trees in 30, 60:
        twin = RandomForestClassifier(n_trees, oob_score=True, random_state=1).fit(known, y)
        assert model.oob_error_curve_["overall"][n_trees] == pytest.approx(1 - twin.oob_score_)
    assert model.oob_error_ == pytest.approx(1 - twin.oob_score_)
    votes = pd.DataFrame(twin.oob_decision_function_, columns=twin.classes_)
    errors = (votes.idxmax(axis=1) != y).groupby(y).mean()
    assert model.oob_class_errors_.index.tolist() == ["B", "GA", "FA"]
    assert model.oob_class_errors_.to_dict() == pytest.approx(errors.to_dict())
    margins = [votes[grade][n] - votes.iloc[n].drop(grade).max() for n, grade in enumerate(y)]
    np.testing.assert_allclose(model.oob_margins_, margins, atol=1e-12)


def test_the_margin_counts_the_trees_votes():
    table, y = graded()
    model = forest(10).fit(table[:200], y[:200])
    new = table[200:][model.index_names_].to_numpy()
    votes = model.classes_[[tree.predict(new).astype(int) for tree in model.estimator_.estimators_]]
    expected = [
        np.mean(column == grade) - max(np.mean(column == other) for other in set(y) - {grade})
        for column, grade in zip(votes.T, y[200:], strict=True)
    ]
    margins = model.margin(table[200:], ["", *y[201:]])
    np.testing.assert_allclose(margins, [np.nan, *expected[1:]], atol=1e-12)
    with pytest.raises(ValueError, match="did not see"):
        model.margin(table[:1], ["Stub"])


@given(st.integers(0, 2**32 - 1), st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_the_permutation_kernel_matches_its_twin(seed, groups):
    rng, groups = np.random.default_rng(seed), np.array(groups)
    table = rng.choice([0, 1, 2, 3, np.nan], (80, len(groups))).astype(np.float32)
    y, order = rng.integers(3, size=80), rng.permutation(40)
    tree = DecisionTreeClassifier(random_state=0).fit(table[:40], y[:40])
    labels = tree.classes_[tree.tree_.value[:, 0].argmax(axis=1)]
    losses = permutation_losses(from_sklearn(tree.tree_), labels, table[40:], y[40:], order, groups)
    assert losses.tolist() == naive.shuffling_losses(tree, table[40:], y[40:], order, groups)


def test_importances_find_what_matters():
    model = forest(60).fit(*graded())
    by_index, by_dimension = model.importances_, model.dimension_importances_
    assert by_index.index[:2].tolist() == ["citations", "length"]
    assert by_index["permutation"].iloc[0] > 0.3
    assert by_index["permutation"].iloc[2:].abs().max() < 0.02
    assert by_dimension.index[:2].tolist() == ["integrity", "correctness"]
    assert set(by_dimension.index[2:]) == {"readability", "other"}
    assert by_dimension["gini"].sum() == pytest.approx(1)
    assert by_dimension["permutation"].iloc[0] == by_index["permutation"].iloc[0]


def test_explain_names_what_holds_an_article_down():
    table, y = graded()
    model = forest(60).fit(table, y)
    article = table.iloc[[1]].assign(citations=0.05, length=0.95)
    reasons = model.explain(article)
    assert (reasons.index[0], reasons["target"].iloc[0]) == ("citations", "GA")
    assert reasons["typical"].iloc[0] == pytest.approx(table["citations"][y == "GA"].median())
    assert "length" not in reasons.index
    pd.testing.assert_frame_equal(model.explain(article.iloc[0]), reasons)

    everything = model.explain(article, target="FA", n_indexes=None)
    best = article.assign(**everything["typical"])
    gap = model.predict_score(best) - model.predict_score(article)
    assert everything["gain"].sum() == pytest.approx(gap[0])
    assert model.explain(best.assign(citations=1.0), n_indexes=None)["target"].iloc[0] == "FA"
    with pytest.raises(ValueError, match="has 2 rows"):
        model.explain(table[:2])
    with pytest.raises(ValueError, match="target must be one of"):
        model.explain(article, target="A")


def test_gains_are_shapley_values():
    gains = shapley_values(lambda x: x[:, 0] * x[:, 1] - 3 * x[:, 2], np.zeros(4), np.ones(4))
    np.testing.assert_allclose(gains, [0.5, 0.5, -3, 0])


@pytest.mark.slow
def test_the_blend_starts_at_500_rows_and_threads_change_nothing():
    table, y = graded(900)
    train, test = slice(500), slice(500, None)
    blended, threaded = (forest(n_jobs=n).fit(table[train], y[train]) for n in (1, 2))
    alone = forest(blend=False).fit(table[train], y[train])
    assert blended.blended_
    assert not alone.blended_
    assert not forest(2).fit(table[:499], y[:499]).blended_
    proba = blended.predict_proba(table[test])
    np.testing.assert_array_equal(proba, threaded.predict_proba(table[test]))
    pd.testing.assert_frame_equal(blended.importances_, threaded.importances_)
    pd.testing.assert_frame_equal(blended.importances_, alone.importances_)
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert np.abs(proba - alone.predict_proba(table[test])).max() > 0.05
    assert blended.score(table[test], y[test]) > 0.88


def test_unlabelled_rows_are_not_trained_on():
    table, y = graded(120)
    expected = forest(blend=True).fit(table[20:], y[20:])
    model = forest(blend=True).fit(table, ["", None] * 10 + list(y[20:]))
    np.testing.assert_array_equal(model.predict_proba(table), expected.predict_proba(table))
    np.testing.assert_array_equal(model.oob_margins_, [np.nan] * 20 + list(expected.oob_margins_))
    assert model.score(table, [""] * 119 + [y[-1]]) == 1


def test_another_estimator_is_used_as_it_is():
    table, y = graded(500)
    table = table.dropna(axis=1)
    with pytest.warns(UserWarning, match="n_estimators=30 is ignored"):
        model = forest(estimator=LogisticRegression()).fit(table, y)
    expected = LogisticRegression().fit(table, y).predict_proba(table)
    np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-3)
    assert model.explain(table.iloc[[0]].assign(citations=0)).index[0] == "citations"
    with pytest.raises(AttributeError, match="bootstrap=True"):
        _ = model.oob_error_
    bagged = ExtraTreesClassifier(30, bootstrap=True)
    assert forest(estimator=bagged).fit(table, y).oob_error_ < 0.2


TABLE = pd.DataFrame({"length": [1.0, 2.0], "text": ["owls hunt", "voles hide"]})


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        (["Owls hunt.", "Voles hide."], {}, r"make_pipeline\(QualityIndexes"),
        (TABLE.assign(title=["Owl", "Vole"]), {}, "Column 'title' of X is not"),
        (TABLE.assign(created=pd.Timestamp(2020, 1, 1)), {}, "Column 'created' of X is not"),
        (TABLE.assign(length=[1, np.inf]), {}, "'length' of X holds infinity .* row 1"),
        (TABLE.assign(text=[1, 2]), {}, "Row 0 of the column 'text' is 1"),
        (TABLE.assign(text="the"), {}, "no word to learn"),
        (TABLE.assign(topic_coverage=1), {}, "already"),
        (TABLE.assign(length=np.nan), {"coverage": None}, "no index with a known value"),
        (TABLE[["length"]], {"coverage": TopicCoverage()}, "needs a column named 'text'"),
        (TABLE, {"coverage": True}, "coverage must be"),
        (TABLE, {"blend": "yes"}, "blend must be"),
        (TABLE, {"estimator": SVC()}, "predict_proba"),
        (TABLE, {"grades": ["C", "B"]}, r"y holds \['FA'\]"),
        (TABLE, {"grades": ["B", "FA", "B"]}, "twice"),
        (TABLE, {"grades": {"B", "FA"}}, "must be a list"),
    ],
)
def test_bad_input(X, params, message):
    with pytest.raises(ValueError, match=message):
        forest(**params).fit(X, ["B", "FA"])


def test_new_rows_need_the_columns_of_the_fit():
    model = forest().fit(TABLE, ["B", "FA"])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(TABLE[["length"]])
    with pytest.raises(ValueError, match="Pass the same columns"):
        model.predict(TABLE.to_numpy())
    nullable = TABLE.astype({"length": "Int64"}).assign(length=pd.array([1, None]))
    np.testing.assert_array_equal(
        model.predict_proba(nullable), model.predict_proba(TABLE.assign(length=[1, np.nan]))
    )


@pytest.mark.slow
def test_real_articles_are_graded_far_better_than_by_length(enwiki):
    rows = pd.DataFrame(enwiki("train")[:1000])
    table, y = QualityIndexes().transform(rows["wikitext"]), rows["label"]
    scores = [
        forest(100).fit(X[:600], y[:600]).score(X[600:], y[600:])
        for X in (table, table[["length"]])
    ]
    assert scores[0] > max(0.5, scores[1] + 0.1)
