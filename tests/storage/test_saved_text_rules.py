"""A saved cleaner keeps what it took from libraries, and the rules of its version."""

from pathlib import Path

import pytest
import Stemmer
import stopwordsiso

import sslda
from sslda.text import TextCleaner


def test_a_stop_list_survives_a_change_in_the_library(tmp_path, monkeypatch):
    sslda.save(TextCleaner("sv"), tmp_path / "model")
    monkeypatch.setattr(stopwordsiso, "stopwords", lambda language: {"sjön"})
    assert TextCleaner("sv").transform(["på sjön"])[0] == "på"
    sslda.save(sslda.load(tmp_path / "model"), tmp_path / "again")
    assert sslda.load(tmp_path / "again").transform(["på sjön"])[0] == "sjön"


def test_other_stemmers_give_a_warning(tmp_path, monkeypatch):
    sslda.save(TextCleaner(stem=True), tmp_path / "model")
    assert sslda.load(tmp_path / "model").transform(["owls"])[0] == "owl"
    monkeypatch.setattr(Stemmer, "version", lambda: "99.0.0")
    with pytest.warns(UserWarning, match="those of 99.0 may stem"):
        sslda.load(tmp_path / "model")


def test_version_1_keeps_its_rules_when_saved_again(tmp_path):
    old = sslda.load(Path(__file__).parents[1] / "models" / "v1" / "cleaner.sslda")
    sslda.save(old, tmp_path / "model")
    page = "<p>مَدْرَسَة <a href=a>Home</a><a href=b>Sport</a>"
    assert sslda.load(tmp_path / "model").transform([page])[0] == "مَدْرَسَة homesport"
