"""Pages in several scripts and states of repair, which pin the text rules of stored models."""

# ruff: noqa: RUF001

from typing import NamedTuple


class Corpus(NamedTuple):
    pages: list
    labels: list
    seeds: dict | None
    new: list


def corpus(by_label, seeds, new):
    labels = [label for label, pages in by_label.items() for _ in pages]
    return Corpus([page for pages in by_label.values() for page in pages], labels, seeds, new)


def served(body, charset):
    return f'<html><head><meta charset="{charset}"></head><body>{body}'.encode(charset)


BYTES = corpus(
    {
        "Food/Baking": [
            served("<h1>Crème brûlée</h1><p>The café bakes a soufflé and an éclair.", "cp1252"),
            served("<p>A naïve baker burns the crème, and the soufflé falls.", "utf-8"),
            "<p>Whisk the crème for the éclair, then bake it.".encode("utf-8-sig"),
            served("<p>The café sells pâté and a baker’s éclair for €3.", "cp1252"),
        ],
        "Travel/Rail": [
            served("<h1>Łódź to Kraków</h1><p>The train leaves the platform.", "iso-8859-2"),
            "<p>A night train from Zürich reaches Kraków by dawn.".encode("utf-16"),
            served("<p>The train to Москва has a sleeper and a ticket office.", "cp1251"),
            "<p>Buy a ticket in Zürich, on the platform for Łódź.".encode(),
        ],
        "": [served("<p>A sleeper to Москва", "koi8-r"), "Pâté and soufflé".encode()],
    },
    {"Food/Baking": ["soufflé", "crème brûlée"], "Travel/Rail": ["train*"]},
    [
        served("<p>Crème brûlée at the café", "iso-8859-1"),
        served("<title>Kraków</title><p>From Łódź by sleeper", "cp1250"),
        served("<p>Москва, by night", "koi8-r"),
        "<p>An éclair in Zürich".encode("utf-16"),
        "<p>Pâté, a soufflé, and a ticket".encode("utf-8-sig"),
        "The baker’s crème".encode(),
        b"",
    ],
)
MARKUP = corpus(
    {
        "Birds": [
            "<HTML><TITLE>Owls</TITLE><P>The <b>O</b>wl hunts voles<BR>at dusk &amp; dawn",
            "<nav><a href=a>Home</a><a href=b>Birds</a></nav><p>A wren's nest<p>has six eggs",
            "<div><script>var disk = '<p>';</script><i>Owls<b> nest</i> in barns</b></span>",
            "<table><tr><td>wren<td>lark<tr><td>song<td>nest</table><!-- kernel -->",
        ],
        "Computers": [
            "<style>p{color:red}</style><h2>C++11 &lt;3 the kernel</h2>e-mail root@example.org",
            "<ul><li>kernel<li>disk&nbsp;driver<li>x86_64</ul><img alt='a disk' src=x>",
            "It doesn't boot: the DRIVER can't read 3.5\" disks, see http://example.org/a?b=1",
            "<p>AT&T wrote the ker&shy;nel<p hidden>owl</p><noscript>driver</noscript>",
        ],
        "": ["<p>A lark's song<!-- never closed", "if a<b and b>c: boot the kernel"],
    },
    {"Birds": ["owl*", "wren"], "Computers": ["disk driver", "kernel"]},
    [
        "<nav><a href=a>Home</a><a href=b>Birds</a></nav><b>W</b>ren <i>eggs",
        "<html><body><p>kernel<!-- oops owls nest",
        "<h1>AT&T's disk&#32;driver</h1><script>owl</script> C++11, x86_64 and e-mail",
        "ＯＷＬＳ don't boot; the ﬁrst lark's song &amp; ker\u00adnel",
        "<textarea><p>voles</textarea><svg><text>disk</text></svg><select><option>barns",
    ],
)
CHINESE = corpus(
    {
        "体育/足球": [
            "球队在足球比赛中赢得了冠军。",
            "<h1>足球联赛</h1><p>教练说，球员们的训练很认真。",
            "守门员扑出点球，球队进入决赛。",
            "2024年的联赛有16支球队参加比赛。",
        ],
        "经济/金融": [
            "银行提高了贷款利率，股票市场下跌。",
            "<title>金融市场</title>投资者担心通货膨胀和GDP增长。",
            "中央銀行宣布降低利率。",
            "公司的股票在市场上很受投资者欢迎。",
        ],
        "": ["教练和球员庆祝冠军。", "贷款的利率又变了。"],
    },
    {"体育/足球": ["足球*", "球队"], "经济/金融": ["银行", "股票市场"]},
    [
        "球员们在决赛中表现很好",
        "中央銀行和投资者关注ＧＤＰ与股票市场",
        served("<p>银行的贷款利率", "gbk"),
        "<p>足球 league 2024，冠军！",
    ],
)
TURKISH = corpus(
    {
        "Bilim": [
            "IŞIK hızı boşlukta sabittir ve ışık dalga gibi yayılır.",
            "<h1>Işık ve mercek</h1><p>Bilim insanları İzmir'de bir deney yaptı.",
            "Deney, ışığın mercekte kırıldığını gösterdi.",
            "Bu dalga için yeni bir ölçüm ve deney gerekir.",
        ],
        "Gezi": [
            "İSTANBUL'da bir otel bulduk ve Ankara'ya trenle gittik.",
            "Ankara'da müze çok güzel, ama otel pahalı.",
            "<title>İstanbul gezisi</title>Vapur ile adaya gidip müze gezdik.",
            "Iğdır'a giden tren için bilet ve otel ayırdık.",
        ],
        "": ["Mercek ile ölçüm yapıldı.", "Vapur için bilet aldık."],
    },
    {"Bilim": ["ışık", "deney*"], "Gezi": ["Ankara*", "otel"]},
    [
        "IŞIK Işık ışık ve bir dalga",
        "Ankara'da ve İSTANBUL'da bir müze için bilet",
        served("<p>Iğdır'a tren ile gittik ve bu otel çok güzel", "cp1254"),
        "I\u0307zmir'de o\u0308lc\u0327u\u0308m",
    ],
)
TERMS = corpus(
    {
        "Health": [
            "The WHO says that hepatitis A spreads by water.",
            "病院で新しい予防接種が始まりました。",
            "โรงพยาบาลเปิดให้ฉีดวัคซีน",
            "افتتح الطَّبِيب مستشفى جديدا",
            "Doctors vaccinated children against hepatitis-A.",
        ],
        "Trade": [
            "AT&T raised its prices, and who can blame it?",
            "電気自動車の輸出が増えています。",
            "ธนาคารลดอัตราดอกเบี้ย",
            "Le taux d’intérêt de la banque est en hausse.",
            "<p>The Bank of England raised <a href=a>rates</a><a href=b>Home</a>",
        ],
        "": ["自動車の価格が上がりました。", "طبيب في مستشفى"],
    },
    {
        "Health": ["WHO", "hepatitis A", "วัคซีน", "طبيب"],
        "Trade": ["AT&T", "自動車", "taux d'intérêt", "Bank of Eng*"],
    },
    [
        "Who told the WHO of hepatitis A?",
        "軽自動車とAT & T",
        "วัคซีนที่โรงพยาบาล",
        "طَبِيب",
        "Les taux d'intérêt, selon la Bank of England",
    ],
)
HINDI = corpus(
    {
        "खेती": [
            "किसान खेत में गेहूँ की फ़सल उगाता है।",
            "<h1>खेती और पानी</h1><p>बारिश से किसान की फसल अच्छी हुई।",
            "गाँव के किसान बीज और खाद खरीदते हैं।",
            "सिंचाई के लिए खेत को पानी चाहिए।",
        ],
        "खेल": [
            "क्रिकेट खिलाड़ी मैदान में अभ्यास करते हैं।",
            "टीम ने २०२४ में क्रिकेट का मैच जीता।",
            "<title>खेल समाचार</title>कप्तान ने मैच में शतक बनाया।",
            "मैदान पर टीम के खिलाड़ी और कप्तान आए।",
        ],
        "": ["बीज को पानी और खाद दो।", "शतक के बाद टीम जीती।"],
    },
    {"खेती": ["किसान", "खेत*"], "खेल": ["क्रिकेट"]},
    ["किसान खेती पानी", "क्रिकेट खिला\u095cी मैदान।", "<p>बारिश में मैच २०२४".encode(), "फ़सल"],
)
CORPORA = {
    "bytes": BYTES,
    "markup": MARKUP,
    "chinese": CHINESE,
    "turkish": TURKISH,
    "hindi": HINDI,
}

_SECTIONS = [
    "'''Owls''' are [[bird of prey|hunters]].{{citation needed|date=May 2020}} Dr. Lee agrees.",
    "== Diet ==\nThey eat [[vole]]s.<ref name=a>{{cite book|title=Owls|year=2001}}</ref>",
    "=== Range ===\n* [[Europe]]\n* [https://example.org Asia]<ref name=a/>\n[[File:O.jpg]]",
    '{| class="wikitable"\n! Kind !! Mass\n|-\n| Barn || {{convert|300|g}}\n|}\n{{cleanup}}',
    "== 习性 ==\n猫头鹰在夜间捕食。它们吃[[田鼠]]。{{来源请求}}[[分类:鸟]]",
    "== आहार ==\nउल्लू रात में शिकार करता है। वह चूहे खाता है। __NOTOC__ <!-- note -->",
    "== Yaşam ==\nBaykuş IŞIK sevmez. Sie kam am 3. Mai 2001 nach Bonn.{{Bron?}}[[Category:Owls]]",
]
WIKI = Corpus(
    [
        "\n\n".join(_SECTIONS[(row + n) % 7] for n in range(1 + 2 * (row % 3) + row % 2))
        for row in range(42)
    ],
    ["Stub", "C", "GA"] * 14,
    None,
    [
        *_SECTIONS,
        "\n\n".join(_SECTIONS),
        "#REDIRECT [[Owl]]",
        "{{Infobox bird|name=Owl\n[[unclosed <ref>and ''odd {{featured article}}",
        '<h2>Diet</h2><p>Owls eat <a href="/wiki/Vole">voles</a>.<table class="ambox ambox-stub">',
    ],
)
