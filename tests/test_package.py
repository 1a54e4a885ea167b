"""The layout, the built-in corpus and the demo."""

import ast
import re
from graphlib import TopologicalSorter

import pytest
from samples import PACKAGE, run_python

import sslda
from sslda.cli import main
from sslda.datasets import load_api_docs

# A part imports only from itself and from those before it.
ORDER = [
    *["_atomic", "_decoding", "_jit", "_parallel", "_gibbs", "_linear_svm", "_trees"],
    *["_validation", "_labels", "_folds", "metrics", "model_selection"],
    *["text", "topics", "hierarchy", "pages", "quality", "datasets"],
    *["diagnostics", "plot", "dask", "_storage", "benchmark"],
    *["__init__", "cli", "__main__"],
]
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def all_imports_of(module):
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports would slip past this test"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def imports_of(module):
    """Leave out a released import path, whose import only type checkers read."""
    lazy = "hierarchy/__init__.py", ["sslda", "pages", "PageClassifier"]
    return [names for names in all_imports_of(module) if (module.as_posix(), names) != lazy]


def test_no_import_cycle():
    by_name = {("sslda", *path.with_suffix("").parts): path for path in MODULES}
    by_name = {name[:-1] if name[-1] == "__init__" else name: p for name, p in by_name.items()}
    del by_name[("sslda",)]  # it imports nothing until a name is used

    def sources(module):
        for names in imports_of(module):
            yield by_name.get(tuple(names)) or by_name.get(tuple(names[:-1]))

    graph = {module: set(sources(module)) - {None, module} for module in by_name.values()}
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_imports_point_one_way_and_use_public_names(module):
    part = module.parts[0].removesuffix(".py")
    for library, *names in imports_of(module):
        if library == "sslda":
            assert names == ["__version__"] or ORDER.index(names[0]) <= ORDER.index(part)
            assert names[0] == part or len(names) <= 2, "import it from the folder's __init__"
            assert names[0] == part or not names[-1].startswith("_") or len(names) == 1
        if library == "sklearn":
            assert ORDER.index(part) > ORDER.index("_gibbs")
            assert not any(name.startswith("_") for name in names)


def test_the_built_in_corpus_does_not_name_its_labels():
    corpus = load_api_docs()
    assert len(set(corpus.data)) == len(corpus.target) == len(corpus.names) > 1000
    assert {path.split("/")[0] for path in corpus.target_names} == {"numpy", "scipy", "sklearn"}
    names = "|".join({name for path in corpus.target_names for name in path.split("/")})
    giveaway = re.compile(rf">>>|\bnp\.|\b(?:{names})\b", re.IGNORECASE)
    assert [text for text in corpus.data if giveaway.search(text)] == []
    text = corpus.data[corpus.names.tolist().index("sklearn.cluster.KMeans")]
    assert "centroid" in text
    assert load_api_docs(return_X_y=True)[0] == corpus.data


def test_demo(capsys):
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    assert re.search(r"scipy/interpolate .*spline", output)
    first, second = map(float, re.findall(r"layer \d: (\S+)", output))
    assert first >= second > 0.8
    assert output.count(" -> ") == 8


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [([], 2, "usage: sslda"), (["--version"], 0, sslda.__version__)],
)
def test_usage(arguments, status, text, capsys):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == status
    assert text in "".join(capsys.readouterr())


def test_every_public_name_is_there_but_loaded_only_when_used():
    code = """
        import sys, sslda
        sslda.SemiSupervisedLDA
        print("sklearn.ensemble" in sys.modules, "sslda.quality" in sys.modules)
        print(all(getattr(sslda, name) for name in sslda.__all__), hasattr(sslda, "missing"))
    """
    assert run_python(code).split() == ["False", "False", "True", "False"]
    assert set(sslda.__all__) <= set(dir(sslda))
