"""What `load` makes of files that are damaged, newer or no model at all."""

import io
import json
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stored_models import FOLDER, FUNCTIONS, NEW_PAGES, TABLE

import sslda
from sslda._storage import archive


class Parts:
    """A committed model, opened up for damage."""

    def __init__(self, name, version="v1"):
        with zipfile.ZipFile(FOLDER / version / f"{name}.sslda") as file:
            self.members = {member: file.read(member) for member in file.namelist()}
        self.document = json.loads(self.members.pop("model.json"))

    def entry(self, kind):
        return next(entry for entry in self.document["objects"] if entry["kind"] == kind)

    def fields(self):
        """Return every field of every state, however deep, as its record and its key."""
        values = [{"record": entry.get("state", {})} for entry in self.document["objects"]]
        found = []
        while values:
            value = values.pop(0)
            if isinstance(value, list):
                values += value
            elif isinstance(value, dict) and "record" in value:
                found += [(value["record"], key) for key in value["record"]]
                values += value["record"].values()
        return found

    def change(self, member, change):
        changed = io.BytesIO()
        np.save(changed, change(np.load(io.BytesIO(self.members[member]))))
        self.members[member] = changed.getvalue()

    def load(self, folder):
        path = folder / "model.sslda"
        with zipfile.ZipFile(path, "w") as file:
            for name, content in {"model.json": json.dumps(self.document), **self.members}.items():
                file.writestr(name, content)
        return sslda.load(path, functions=FUNCTIONS)


def shorter(array):
    return array[..., :-1]


@pytest.mark.parametrize(
    ("name", "kind", "field", "change"),
    [
        ("lda", "SemiSupervisedLDA", "components_", shorter),
        ("lda", "SemiSupervisedLDA", "components_", lambda a: a * np.nan),
        ("lda", "SemiSupervisedLDA", "components_", lambda a: -a),
        ("lda", "SemiSupervisedLDA", "components_", lambda a: a.astype(np.int8)),
        ("lda", "SemiSupervisedLDA", "_word_rules", lambda a: a + np.uint32(9)),
        ("lda", "SemiSupervisedLDA", "_seed_topics", shorter),
        ("lda", "SemiSupervisedLDA", "_seed_topics", np.zeros_like),
        ("forest", "Trees", "roots", lambda a: a + 10**6),
        ("forest", "Trees", "features", lambda a: a + np.int32(2)),
        ("forest", "Trees", "share_classes", lambda a: a + np.int32(2)),
        ("forest", "Trees", "thresholds", shorter),
        ("forest", "CompactForest", "_columns", lambda a: a + 2),
        ("forest", "LabelTree", "class_paths", lambda a: a + 9),
        ("pages", "LinearScorers", "_ratios", shorter),
        ("pages", "WordSpace", "_theme_columns", lambda a: a - 1),
        ("grader_blended", "Blend", "_gappy_columns", lambda a: a + 2),
        ("grader_blended", "Blend", "_start", shorter),
    ],
)
def test_a_wrong_array_is_named(name, kind, field, change, tmp_path):
    parts = Parts(name)
    parts.change(parts.entry(kind)["state"][field]["array"], change)
    with pytest.raises(ValueError, match=rf"model\.sslda is damaged: in .*{field}"):
        parts.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "field", "change"),
    [
        ("pipeline", "coefficients", shorter),
        ("pipeline", "topic_roles", shorter),
        ("pipeline", "topic_roles", lambda a: a * np.int8(3)),
        ("pipeline", "columns", lambda a: a + 10**4),
        ("pipeline", "document_frequencies", lambda a: -a),
        ("pipeline", "word_masks", lambda a: a + np.uint32(9)),
        ("pipeline", "scales", np.zeros_like),
        ("pipeline", "log_class_sizes", shorter),
        ("pages", "lsa_columns", lambda a: a - 1),
        ("pages", "prior_shift", shorter),
        ("grader_blended", "boosting_baseline", shorter),
    ],
)
def test_a_wrong_array_of_version_2_is_named(name, field, change, tmp_path):
    parts = Parts(name, "v2")
    values = [record[key] for record, key in parts.fields() if key == field]
    parts.change(next(value["array"] for value in values if "array" in value), change)
    with pytest.raises(ValueError, match=rf"model\.sslda is damaged: in .*{field}"):
        parts.load(tmp_path)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("lda", "components_", 1e49),
        ("lda", "topic_totals", 0),
        ("lda", "topic_totals", 1e308),
        ("forest", "step_priors", 0),
        ("pipeline_flat", "shares", 0),
        ("pipeline_flat", "shares", 2),
        ("pipeline_logistic", "coef_", 1e308),
        ("pipeline_forests", "idf_", 0),
        ("pages", "word_coefficients", 3e38),
        ("pages", "idf", 0),
        ("pages_extra", "scale_", 0),
    ],
)
def test_numbers_that_no_fit_gives_are_refused(name, field, value, tmp_path):
    parts = Parts(name, "v2")
    stored = next(record[key] for record, key in parts.fields() if key == field)
    parts.change(stored["array"], lambda array: np.full_like(array, value))
    with pytest.raises(ValueError, match=rf"model\.sslda is damaged: .*{field}"):
        parts.load(tmp_path)


@pytest.mark.parametrize(
    ("field", "value"), [("norm", 0.0), ("score_deviations", {"dict": [["words"], [0.0]]})]
)
def test_a_divisor_of_zero_is_refused(field, value, tmp_path):
    parts = Parts("pages_extra", "v2")
    next(record for record, key in parts.fields() if key == field)[field] = value
    with pytest.raises(ValueError, match=rf"{field}, 0.0 is out of range"):
        parts.load(tmp_path)


@pytest.mark.parametrize("objects", [None, [1], [{"kind": "SemiSupervisedLDA"}]])
def test_a_document_that_cannot_be_upgraded(objects, tmp_path):
    parts = Parts("lda")
    parts.document["objects"] = objects
    with pytest.raises(ValueError, match="is damaged"):
        parts.load(tmp_path)


@pytest.mark.parametrize("change", [np.zeros_like, lambda links: links + np.int32(10**6)])
def test_trees_that_loop_or_lead_outside(change, tmp_path):
    parts = Parts("forest")
    parts.change(parts.entry("Trees")["state"]["links"]["array"], change)
    with pytest.raises(ValueError, match="a child is out of range"):
        parts.load(tmp_path)


@pytest.mark.parametrize("piece", [1, 2])
def test_a_sparse_table_is_checked(piece, tmp_path):
    parts = Parts("pages")
    member = parts.entry("Evidence")["state"]["_topic_classes"]["csr"][piece]["array"]
    parts.change(member, lambda array: array + 50)
    with pytest.raises(ValueError, match=r"_topic_classes, .* out of range"):
        parts.load(tmp_path)


def test_a_newer_file_says_so(tmp_path):
    parts = Parts("lda")
    parts.document.update(version=99, written_by="7.0")
    parts.members["future.bin"] = b"?"
    with pytest.raises(ValueError, match=r"version 99, from a newer sslda \('7.0'\).*Upgrade"):
        parts.load(tmp_path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_no_code_is_run(tmp_path):
    sprung = tmp_path / "sprung"
    parts = Parts("lda")
    parts.change("0.npy", lambda _: np.array([Trap(sprung)]))
    with pytest.raises(ValueError, match="no plain data"):
        parts.load(tmp_path)
    (tmp_path / "pickled").write_bytes(pickle.dumps(Trap(sprung)))
    with pytest.raises(ValueError, match="is a pickle"):
        sslda.load(tmp_path / "pickled")
    assert not sprung.exists()

    parts = Parts("lda")
    parts.entry("CountVectorizer")["params"]["analyzer"] = {"known": "builtins.eval"}
    with pytest.raises(ValueError, match=r"CountVectorizer\.analyzer"):
        parts.load(tmp_path)
    parts.entry("CountVectorizer")["kind"] = "subprocess.Popen"
    with pytest.raises(ValueError, match=r"unknown kind 'subprocess\.Popen'"):
        parts.load(tmp_path)

    parts = Parts("lda")
    parts.entry("SemiSupervisedLDA")["state"]["transform"] = 1
    with pytest.raises(ValueError, match="'transform'] is unknown"):
        parts.load(tmp_path)


def test_a_parameter_that_scikit_learn_has_dropped(tmp_path):
    parts = Parts("pipeline_logistic")
    expected = parts.load(tmp_path).predict_proba(NEW_PAGES)
    parts.entry("LogisticRegression")["params"]["bygone"] = 1
    with pytest.warns(UserWarning, match="LogisticRegression has no parameter bygone"):
        assert (parts.load(tmp_path).predict_proba(NEW_PAGES) == expected).all()


def test_sizes_are_checked_before_memory_is_taken(tmp_path, monkeypatch):
    parts, header = Parts("lda"), io.BytesIO()
    description = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(header, description)
    parts.members["0.npy"] = header.getvalue()
    with pytest.raises(ValueError, match="does not match its shape"):
        parts.load(tmp_path)
    monkeypatch.setattr(archive, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(ValueError, match="the limit is 100"):
        Parts("lda").load(tmp_path)
    monkeypatch.setattr(archive, "memory_limit", lambda: 100)
    with pytest.raises(ValueError, match="unpacks to"):
        Parts("lda").load(tmp_path)


def test_files_that_are_no_model(tmp_path):
    path = tmp_path / "file"
    with pytest.raises(FileNotFoundError):
        sslda.load(path)
    for content, message in (b"", "it is empty"), (b"text,label\n", "is not an sslda model"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            sslda.load(path)
    for name, content, message in [
        ("sheet.xml", "", "is not an sslda model"),
        ("model.json", "[" * 10**5, "'model.json' cannot be read"),
    ]:
        with zipfile.ZipFile(path, "w") as file:
            file.writestr(name, content)
        with pytest.raises(ValueError, match=message):
            sslda.load(path)


def test_every_cut_and_flipped_byte_is_noticed_or_harmless(tmp_path):
    original, path = FOLDER / "v1" / "lda.sslda", tmp_path / "model.sslda"
    content, expected = original.read_bytes(), sslda.load(original).transform(NEW_PAGES)
    n_refused = 0
    for at in range(0, len(content), 7):
        path.write_bytes(content[:at])
        with pytest.raises(ValueError, match=r"model\.sslda"):
            sslda.load(path)
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :])
        try:
            loaded = sslda.load(path)
        except ValueError as error:
            n_refused += "model.sslda" in str(error)
        else:
            assert (loaded.transform(NEW_PAGES) == expected).all()
    assert n_refused > len(content) / 7 / 2


ODD_VALUES = [None, -1, 10**30, "x", [], {"object": 0}, {"object": 999}, {"array": "1.npy"}, {}]


@settings(max_examples=150)
@given(
    name=st.sampled_from(["pages", "forest", "grader_blended"]),
    version=st.sampled_from(["v1", "v2"]),
    place=st.integers(0, 10**4),
    value=st.sampled_from(ODD_VALUES),
)
def test_any_wrong_field_is_refused_or_leaves_finite_answers(
    name, version, place, value, tmp_path_factory
):
    parts = Parts(name, version)
    fields = parts.fields()
    state, field = fields[place % len(fields)]
    state[field] = value
    with suppress(ValueError):
        model = parts.load(tmp_path_factory.mktemp("model"))
        assert np.isfinite(model.predict_proba(NEW_PAGES if name == "pages" else TABLE)).all()
