"""Write out English contractions and slang."""

_ENDINGS = {"re": "are", "ve": "have", "ll": "will", "d": "would", "m": "am"}
# After any other word, 's is taken for a possessive.
_TAKE_IS = {"it", "he", "she", "that", "there", "here", "what", "who", "where", "when", "how"}
_IRREGULAR = {
    "ain't": "is not",
    "can't": "can not",
    "cannot": "can not",
    "let's": "let us",
    "shan't": "shall not",
    "won't": "will not",
    "y'all": "you all",
}
# Not "cant", "wont", "ill", "well" or "id", which are words of their own.
_WITHOUT_APOSTROPHE = {
    f"{verb}nt": f"{verb} not"
    for verb in ("are", "could", "did", "do", "does", "has", "have", "is", "should", "was", "would")
} | {"thats": "that is", "theyre": "they are", "whats": "what is", "youre": "you are"}
# Only what has no other common meaning: "u", "r", "bc", "pic", "imo" and "tbd" stay.
_SLANG = {
    "afaik": "as far as i know",
    "asap": "as soon as possible",
    "btw": "by the way",
    "c'mon": "come on",
    "cuz": "because",
    "dunno": "do not know",
    "fwiw": "for what it is worth",
    "fyi": "for your information",
    "gimme": "give me",
    "gonna": "going to",
    "gotta": "got to",
    "gr8": "great",
    "idk": "i do not know",
    "iirc": "if i remember correctly",
    "imho": "in my opinion",
    "kinda": "kind of",
    "lemme": "let me",
    "lotsa": "lots of",
    "otoh": "on the other hand",
    "outta": "out of",
    "pics": "pictures",
    "plz": "please",
    "sorta": "sort of",
    "tbh": "to be honest",
    "thanx": "thanks",
    "tho": "though",
    "thru": "through",
    "tonite": "tonight",
    "wanna": "want to",
}
_REPLACEMENTS = _IRREGULAR | _WITHOUT_APOSTROPHE | _SLANG


def write_out(word: str) -> list[str]:
    """Return the words that a word in lower case stands for."""
    if "'" not in word:
        return _REPLACEMENTS.get(word, word).split()
    endings: list[str] = []
    while word not in _REPLACEMENTS and "'" in word and len(endings) < 3:  # shouldn't've
        stem, _, ending = word.rpartition("'")
        if ending == "t" and stem.endswith("n"):
            word, full = stem[:-1], "not"
        elif ending == "s":
            word, full = stem, "is" if stem in _TAKE_IS else ""
        elif ending in _ENDINGS:
            word, full = stem, _ENDINGS[ending]
        else:
            break
        endings.insert(0, full)
    return " ".join([_REPLACEMENTS.get(word, word), *endings]).split()
