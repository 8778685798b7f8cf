"""The normal form of a word, in which a model reads it. The Doc keeps what was typed."""

import unicodedata

_LONGEST = 100  # Python normalises a run of accents in quadratic time.


def normal_form(word: str) -> str:
    """After NFKC, with plain apostrophes and no format characters, such as the soft hyphen.

    A word of format characters alone becomes a space.
    """
    if len(word) > _LONGEST or word.isspace():
        return word
    if not word.isprintable():
        word = "".join(char for char in word if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFKC", word).replace("\u2019", "'") or " "
