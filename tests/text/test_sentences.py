"""Sentences and running words, in any script."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sslda.text import running_words, split_sentences

# "¦" stands where a sentence ends.
PARAGRAPHS = [
    "किसान खेती करता है। ¦खिलाड़ी मैदान में है। ¦बारिश हुई।",
    "किसान खेती करता है| ¦डॉ. ए. पी. जे. कलाम आए|",
    "農家は畑を耕す。¦「雨だ。」と言った。¦「本当?」¦選手は走る!¦３．５秒だ。",  # noqa: RUF001
    "他说“好。”¦她走了！¦“为什么？”",  # noqa: RUF001
    "ชาวนาทำนา ¦นักกีฬาอยู่ในสนาม ¦ฝนตก",
    "ดร. สมชายเกิดเมื่อ พ.ศ. 2500 ที่กรุงเทพ และชอบกินผลไม้ต่างๆ มากมายทุกวัน ¦ฝนตก",
    "ຊາວນາເຮັດນາ ຢູ່ບ້ານນອກ. ¦ຝົນຕົກຫຼາຍ.",
    "کسان کھیتی کرتا ہے۔ ¦کھلاڑی کہاں ہے؟ ¦بارش ہوئی۔",  # noqa: RUF001
    "جاء د. أحمد إلى المدرسة. ¦هل رأيته؟ ¦نعم.",
    "Նա եկավ։ ¦Անձրև է գալիս: ¦Մենք գնացինք։",  # noqa: RUF001
    "Πού είναι; ¦Ήρθε χθες. ¦Γιατί\u037e ¦Βρέχει.",
    "ገበሬው ያርሳል። ¦ዝናብ ዘነበ፡፡ ¦የት ነው፧ ¦እዚህ ነው።",
    "မိုးရွာတယ်၊ လေတိုက်တယ်။ ¦သူလာတယ်။",
    "កសិករធ្វើស្រែ។ ¦មានស្វាយ ចេក ។ល។ ¦ភ្លៀងធ្លាក់។",
    "ཆར་པ་བབས། ¦ཁོ་ཡོང་སོང་།",
    "वह घर गया था. ¦बच्चे खेल रहे थे. ¦मौसम अच्छा है. ¦हम खुश हैं.",
    "Isto é o que é. ¦Maria saiu.",
    "ის მოვიდა. ¦წვიმს.",
    "비가 왔다. ¦그는 갔다.",
    "Родился в 1799 г. в Москве. ¦Его звали А. С. Пушкин.",  # noqa: RUF001
    "Sie kam am 3. Mai 2001 nach Bonn.",
    "Im 19. Jahrhundert kam z. B. Friedrich II. Barbarossa. ¦Er wurde 3. ¦Die Uhr stand.",
    "Er sagte: „Nein.“ ¦»Warum?« ¦Es war 2001. ¦Bonn schlief vom 3.-5. Mai.",
    "Il dit : « Non. » ¦M. Dupont part. ¦¿Dónde está? ¦Aquí.",
    "Dr. J. A. Smith Jr. joined the U.S. Army (e.g. Ohio) on Jan. 5. ¦He left. ¦1990 was wet.",
    "It was World War I. ¦The No. 5 won 3.5 to 1 at example.org, etc. and so on... ¦Then it ended.",
    'She asked "Why?" and left.\x01\x01 ¦Acme Inc.\x01 ¦Smith paid.',
]


@pytest.mark.parametrize("marked", PARAGRAPHS, ids=range(len(PARAGRAPHS)))
def test_sentences(marked):
    expected = [sentence.strip() for sentence in marked.split("¦")]
    assert split_sentences(marked.replace("¦", "")) == expected


def test_english_has_no_ordinals_with_a_stop():
    assert split_sentences("He was 23. Smith left.", "en") == ["He was 23.", "Smith left."]


@given(st.lists(st.sampled_from([*".!?。।;:|)” \x01aA3กก。α", "Dr", "ชาวนาทำนา"])).map("".join))  # noqa: RUF001
def test_sentences_keep_every_character(text):
    assert "".join(split_sentences(text)).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize("piece", [".", ". ", "a.", "A. ", ".)", "\x01", "ก\x01", "ก ", "。", ";"])
def test_long_runs(piece):
    # Quadratic work on a piece repeated so often would take minutes.
    assert split_sentences("Owls hunt. The ชาวนาทำนา" + piece * 50_000)[0] == "Owls hunt."


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("किसान खेती करता है।", "किसान खेती करता है"),
        ("The U.S. owl's 3.5 kg, (well-fed)", "the us owl's 3.5 kg well fed"),
        ("مَدْرَسَة، می\u200cرود", "مدرسة میرود"),
        ("ገበሬው፡ያርሳል።", "ገበሬው ያርሳል"),
        ("東京大学のサッカー選手です。", "東京 大学 の サッカー 選手 です"),
        ("နေကောင်းလား", "နေကော င်းလား"),
    ],
)
def test_running_words(text, words):
    assert running_words(text) == words.split()


@pytest.mark.parametrize(
    ("text", "n_words"), [("ชาวนาปลูกข้าวในนาทุกปี", 7), ("កសិករធ្វើស្រែនៅខេត្ត", 5), ("ຊາວນາປູກເຂົ້າ", 3)]
)
def test_unspaced_text_is_read_once_in_about_as_many_words_as_it_has(text, n_words):
    words = running_words(text)
    assert "".join(words) == text
    assert abs(len(words) - n_words) <= 2
