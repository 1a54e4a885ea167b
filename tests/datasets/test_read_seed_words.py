"""Seed words in the layouts that people make."""

# ruff: noqa: RUF001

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
    "Games/Chess:pawn,gambit*,en passant\nNA:null,café",
    "# By: A, B\n\nGames/Chess = pawn; gambit*; en passant  # rare\n# More, later\nNA = null; café",
    "Games/Chess=pawn,gambit*,en passant\r\nNA=null,café,,",
    "Games/Chess:\tpawn, gambit*, en passant\nNA:\tnull, café",
    'Our seeds\n\nGames/Chess: pawn, gambit*, "en passant"\n\'NA\': "null, café"',
    '"Games/Chess:pawn,gambit*,en passant"\n"NA:null,café"',
    "# By: A, B\nGames/Chess,pawn,gambit*,en passant\nNA,null,café",
    "label,words\nGames/Chess,\"['pawn', 'gambit*', 'en passant']\"\nNA,\"['null', 'café']\"",
    "# Author: A\n\nGames/Chess: [pawn, gambit*,\n  en passant]  # rare\n'NA': [null, café]",
    "Games:\n  # Boards\n  Chess:\n  - pawn\n  - gambit*\n  - en passant\nNA:\n- null\n- café",
    "---\nGames:\n  Chess: pawn, gambit*, en passant\nNA: [null]\nNA: [café]\n...\n",
    "Games:\n- Chess: [pawn, gambit*, en passant]\n---\nNA: |\n  null\n  café",
    "{'Games/Chess': ['pawn', 'gambit*', 'en passant'], 'NA': ['null', 'café']}",
]


def read(text, encoding="utf-8"):
    return read_seed_words(io.BytesIO(text.encode(encoding)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", LAYOUTS)
def test_layouts(text, encoding):
    assert read(text, encoding) == SEEDS


@pytest.mark.parametrize("name", ["seeds", "seeds.txt", "seeds.yml", "a.csv", "a.json", "a.md"])
@pytest.mark.parametrize("text", ["birds:owl,wren", "#By: A\nbirds: [owl, wren]"])
def test_the_name_does_not_decide_the_format(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_seed_words(tmp_path / name) == {"birds": ["owl", "wren"]}


@pytest.mark.parametrize(
    ("text", "seeds"),
    [
        ("birds:owl\nchess:pawn,rook", {"birds": ["owl"], "chess": ["pawn", "rook"]}),
        ("鸟：猫头鹰，麻雀\n棋:车、马", {"鸟": ["猫头鹰", "麻雀"], "棋": ["车", "马"]}),
        ('鸟：[猫头鹰，麻雀]\n盘：3.5"', {"鸟": ["猫头鹰", "麻雀"], "盘": ['3.5"']}),
        ("鸟，猫头鹰，麻雀", {"鸟": ["猫头鹰", "麻雀"]}),
        ("طيور: بومة، صقر", {"طيور": ["بومة", "صقر"]}),
        ("Cat:Birds:owl,wren\nCat:Go:ko", {"Cat:Birds": ["owl", "wren"], "Cat:Go": ["ko"]}),
        ("Wars: II: jedi, sith\nTime: 9:30", {"Wars: II": ["jedi", "sith"], "Time": ["9:30"]}),
        ("Cat:Birds=owl,wren", {"Cat:Birds": ["owl", "wren"]}),
        ("web:http://a.example,url", {"web": ["http://a.example", "url"]}),
        ("Arts, Crafts: glue, ink\nGo: ko", {"Arts, Crafts": ["glue", "ink"], "Go": ["ko"]}),
        ("Birds: Owl, Wren\nchess: pawn", {"Birds": ["Owl", "Wren"], "chess": ["pawn"]}),
        ("tags: #owl, C#", {"tags": ["#owl", "C#"]}),
        ("a:tcp/ip,dns\nb:os/2,dos", {"a": ["tcp/ip", "dns"], "b": ["os/2", "dos"]}),
        ("a:9:30,noon\nb:e=mc2", {"a": ["9:30", "noon"], "b": ["e=mc2"]}),
        ("category: genre\nb: ko", {"category": ["genre"], "b": ["ko"]}),
        # Tables
        ("Category:Birds;owl;wren", {"Category:Birds": ["owl", "wren"]}),
        ("a,tcp/ip\na,dns\nb,[x]", {"a": ["tcp/ip", "dns"], "b": ["[x]"]}),
        ("Cat:Birds\towl\twren", {"Cat:Birds": ["owl", "wren"]}),
        ("Cat:Birds;owl, wren", {"Cat:Birds": ["owl", "wren"]}),
        ('"Cat:Birds",owl', {"Cat:Birds": ["owl"]}),
        (
            "label,word\nCat:Birds,owl\nSci:Space,nasa",
            {"Cat:Birds": ["owl"], "Sci:Space": ["nasa"]},
        ),
        ("Sci:Space,nasa\nTime,9:30", {"Sci:Space": ["nasa"], "Time": ["9:30"]}),
        # YAML
        ("NO: [on, 007, 1e3, null, ~]", {"NO": ["on", "007", "1e3", "null", "~"]}),
        ("007:\n  yes: [1:30]\n  null: 0x1F", {"007/yes": ["1:30"], "007/null": ["0x1F"]}),
        ("a: [*ism, *owl*, colo?r]\nb:\n- *é b", {"a": ["*ism", "*owl*", "colo?r"], "b": ["*é b"]}),
        ("a: &x [AT&T]\nb: [*x, *y]\nc: []", {"a": ["AT&T"], "b": ["AT&T", "*y"], "c": []}),
        ("US:\n  MA: Boston\n  '': New York", {"US/MA": ["Boston"], "US": ["New York"]}),
        ("US:\n- Rome, NY\n- MA: [Boston]", {"US": ["Rome, NY"], "US/MA": ["Boston"]}),
        ("a:\n  b: [x]\na:\n  c: [猫，狗]", {"a/b": ["x"], "a/c": ["猫", "狗"]}),
        ("a:\n# Old\n- owl\n# New\n- wren", {"a": ["owl", "wren"]}),
        ("```yaml\nC#:\n  Cat:Go: [ko]\n```", {"C#/Cat:Go": ["ko"]}),
        ("a: [pomme de terre]", {"a": ["pomme de terre"]}),
    ],
)
def test_marks_inside_labels_and_words(text, seeds):
    assert read(text) == seeds


def test_a_colon_that_is_the_separator_ends_no_label():
    seeds = read_seed_words(io.BytesIO(b"sci:space,nasa\nrec:autos,car"), separator=":")
    assert seeds == {"sci:space": ["nasa"], "rec:autos": ["car"]}


@pytest.mark.parametrize(
    ("text", "message", "seeds"),
    [
        (
            "a\towl wren lark\nb\tko go ji",
            "one phrase",
            {"a": ["owl wren lark"], "b": ["ko go ji"]},
        ),
        ("a:owl wren lark tit", "single words", {"a": ["owl", "wren", "lark", "tit"]}),
        ("Cat:A,owl\nCat:B,ko", "labels such as 'Cat:A'", {"Cat:A": ["owl"], "Cat:B": ["ko"]}),
        ("a:owl:wren", "labels such as 'a:owl'", {"a:owl": ["wren"]}),
        ("a,owl,0.9\nb,ko,1", "weights", {"a": ["owl", "0.9"], "b": ["ko", "1"]}),
        ("a,owl\n#b,ko", "comment", {"a": ["owl"], "#b": ["ko"]}),
        ("a: [owl]\nb:", "no words for 'b'", {"a": ["owl"]}),
    ],
)
def test_a_doubt_is_named(text, message, seeds):
    with pytest.warns(UserWarning, match=message):
        assert read(text) == seeds


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("%\n1\tbirds\n%\nowl*\t1", "LIWC"),
        ("BIRDS\n\tOWL* (1)\n\tWREN (1)", "WordStat"),
        ("+birds\nowl\nwren", "Lexicoder"),
        ('<?xml version="1.0"?>\n<dictionary><cnode name="birds"/></dictionary>', "Yoshikoder"),
        ('# Seeds\nbirds = ["owl", "wren"]', "TOML"),
        ('"Games/Chess" = [\n  "pawn",\n]', "TOML"),
        ("[birds]\nwords: owl, wren", "INI"),
        ("seeds = {\n  'birds': ['owl', 'wren'],\n}", "Python"),
        ('dict <- dictionary(list(birds = c("owl", "wren")))', "or R"),
        ('list(birds = c("owl", "wren"))', "or R"),
        ('birds = c("owl", "wren")', "or R"),
        ("[['owl', 'wren'], ['pawn']]", "without labels"),
        ("# Birds\n- owl\n- wren", "Markdown"),
        ("## Birds\nowl, wren\n\n## Chess\npawn, rook", "Markdown"),
        ("| label | words |\n|---|---|\n| birds | owl |", "Markdown"),
        ("- **Birds**: owl, wren", "Markdown"),
        ("- birds: owl, wren", "Markdown"),
        ("{\\rtf1 birds: owl, wren}", "RTF"),
    ],
)
def test_other_formats_are_refused_by_name(text, format):
    with pytest.raises(ValueError, match=format):
        read(text)


def test_aliases_count_at_their_full_size():
    levels = (f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]" for n in range(30))
    with pytest.raises(ValueError, match="with its aliases, is over the limit"):
        read("k0: &k0 [owl]\n" + "\n".join(levels))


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
        ("# Seeds\na: [owl]\nb: [wren\nc: [ko]", "line 3, is not valid YAML"),
        ("a:\n\t- owl", "line 2, is not valid YAML"),
        ("a:\n- owl\n- #wren", "line 2, .* empty item"),
        ("- label: a\n  words: [owl]", "records"),
        ("a: !!python/name:os.getcwd []", "YAML tag"),
        ("a: &x [*x]", "before it is defined"),
        ("a: &x {b: [owl]}\nc: {<<: *x}", "merge key"),
        pytest.param("a: " + "[" * 60, "nested too deeply", id="deep"),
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


def test_a_colon_before_the_only_capital_is_in_the_label():
    with pytest.warns(UserWarning, match="is read as a table"):
        seeds = read_seed_words(io.BytesIO(b"Sci:Space,nasa,orbit\nRec:Autos,car\n"))
    assert seeds == {"Sci:Space": ["nasa", "orbit"], "Rec:Autos": ["car"]}


def test_indented_words_without_dashes_are_not_joined_into_a_phrase():
    with pytest.raises(ValueError, match="line 2, starts lines of words that lack '- '"):
        read_seed_words(io.BytesIO(b"Birds:\n  owl\n  wren\nFish:\n  cod\n"))
