"""Seed words in the layouts that people make."""

import io
import json

import openpyxl
import pytest

from sslda.datasets import read_seed_words

SEEDS = {"Games/Chess": ["pawn", "gambit*", "en passant"], "NA": ["null", "café"]}
LAYOUTS = [
    json.dumps(SEEDS),
    '{"Games": {"Chess": "pawn, gambit*, en passant"}, "NA": ["null"], "NA": ["café", "null"]}',
    "Games/Chess,pawn\nGames / Chess ,gambit*\nGames/Chess,en passant\nNA,null\nNA,café",
    "Word,Label,Note\npawn,Games/Chess,sure\ngambit*,,\nen passant,,\nnull,NA,\ncafé,NA,",
    'label,words\nGames/Chess,"pawn, gambit*, en passant"\nNA,"null; café"',
    "label,words\nGames/Chess,pawn,gambit*,en passant\nNA,null,café",
    'Category,Vocabulary\nGames/Chess,"pawn\ngambit*\nen passant"\nNA,null|café',
    "Games/Chess;pawn, gambit*, en passant\nNA;null, café",
    "Games/Chess: pawn, gambit*, en passant\nNA: null, café",
    "Our seeds\n\n,Games/Chess,pawn,gambit*,en passant\n,NA,null,café,",
    "Seeds\nTopic\tSeed 1\tSeed 2\tSeed 3\nGames/Chess\tpawn\tgambit*\ten passant\nNA\tnull\tcafé",
    "Level 1;Level 2;Keywords\nGames;Chess;pawn, gambit*, en passant\nNA;;null, café",
    "pawn,Games/Chess\ngambit*,Games/Chess\nen passant,Games/Chess\nnull,NA\ncafé,NA",
    "Games/Chess,NA\npawn,null\ngambit*,café\nen passant,",
]


def read(text, encoding="utf-8"):
    return read_seed_words(io.BytesIO(text.encode(encoding)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", LAYOUTS)
def test_layouts(text, encoding):
    assert read(text, encoding) == SEEDS


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Seeds")
    for label, words in (SEEDS | {7: [1984]}).items():
        sheet.append([label, *words])
    book.save(tmp_path / "seeds.xlsx")
    assert read_seed_words(tmp_path / "seeds.xlsx") == SEEDS | {"7": ["1984"]}


def test_a_first_row_that_only_looks_like_a_header_is_kept():
    assert read("Office,word\nGarden,seed") == {"Office": ["word"], "Garden": ["seed"]}
    assert read("sport,ball\nnews,vote") == {"sport": ["ball"], "news": ["vote"]}
    assert read("sport,NBA\nnews,vote") == {"sport": ["NBA"], "news": ["vote"]}
    assert read("Nets,tcp/ip\nNews,vote") == {"Nets": ["tcp/ip"], "News": ["vote"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no seed words"),
        ("pawn\nrook", "no seed words"),
        ('{"A": ["a",]}', "line 1, is not valid JSON"),
        ('{"A": [null]}', "as the words of 'A'"),
        ('[{"A": "a"}]', "no JSON object"),
        ("label,word\n,pawn", "row 2, has the words .* no label"),
        ("sport,news\nball,vote\n,senate", "in each row or in each column"),
        ('A,"pawn\nB,rook', "line 1, opens a quote"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"), [("A,x\na,y", "letter case"), ("A,x\nB,\nC,y", "no words for 'B'")]
)
def test_warnings(text, message):
    with pytest.warns(UserWarning, match=message):
        assert len(read(text)) == 2
