"""Quicker functions for spaCy's lexical attributes, with the same values.

spaCy calls two dozen Python functions for each new word, which is most of the time that a newly
loaded pipeline takes to tokenise.
"""

import string
from collections.abc import Callable
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any

from spacy.attrs import LIKE_NUM
from spacy.lang import lex_attrs as theirs
from spacy.lang.norm_exceptions import BASE_NORMS
from spacy.util import add_lookups

Getter = Callable[[str], Any]

_ASCII_CLASSES = bytes.maketrans(
    (string.ascii_lowercase + string.ascii_uppercase + string.digits).encode(),
    b"x" * 26 + b"X" * 26 + b"0" * 10,
)
_USUAL_NORM: Any = add_lookups(theirs.lower, BASE_NORMS)


def use_fast_getters(vocab: Any) -> None:
    """Replace spaCy's usual functions. A language's or a user's own stay."""
    getters = vocab.lex_attr_getters
    getters.update({attr: _quicker(getter) for attr, getter in getters.items()})
    if vocab.lang == "en":
        from spacy.lang.en import lex_attrs as english

        if getters.get(LIKE_NUM) is english.like_num:  # It searches two lists for each word.
            numbers = frozenset(english._num_words + english._ordinal_words)
            getters[LIKE_NUM] = partial(_like_num, numbers, english.like_num)


def _quicker(getter: Getter) -> Getter:
    match getter:
        case partial(func=theirs.is_stop, keywords={"stops": stops}):
            return partial(_is_stop, stops)
        case partial(func=theirs.get_lang, keywords={"lang": lang}):
            return lang.format  # It has no fields, and so returns itself.
        case partial(func=_USUAL_NORM.func, args=_USUAL_NORM.args):
            return _norm
        case theirs.is_bracket | theirs.is_quote | theirs.is_left_punct | theirs.is_right_punct:
            return frozenset(filter(getter, _PAIRED_MARKS)).__contains__
    return _EQUIVALENTS.get(getter, getter)


def _is_stop(stops: set[str], text: str) -> bool:
    return text.lower() in stops


def _like_num(numbers: frozenset[str], like_num: Getter, text: str) -> bool:
    return text.lower() in numbers if text.isalpha() else like_num(text)


def _norm(text: str) -> str:
    return BASE_NORMS.get(text) or text.lower()


def _is_punct(text: str) -> bool:
    return not text.isalnum() and theirs.is_punct(text)


def _is_currency(text: str) -> bool:
    return not text.isalnum() and theirs.is_currency(text)


def _like_email(text: str) -> bool:
    return "@" in text and theirs.like_email(text)


def _like_url(text: str) -> bool:
    return not text.isalnum() and theirs.like_url(text)


def _shape(text: str) -> str:
    return _shape_of_classes(text.encode().translate(_ASCII_CLASSES))


@lru_cache(maxsize=4096)
def _shape_of_classes(classes: bytes) -> str:
    return theirs.word_shape(classes.decode())


_PAIRED_MARKS = [*"()[]{}<>\"'`\xab\xbb\u2039\u203a\u276e\u276f", "''", "``"]
_PAIRED_MARKS += map(chr, range(0x2018, 0x2020))
_EQUIVALENTS: dict[Getter, Getter] = {
    theirs.lower: str.lower,
    theirs.prefix: itemgetter(0),
    theirs.suffix: itemgetter(slice(-3, None)),
    theirs.is_alpha: str.isalpha,
    theirs.is_ascii: str.isascii,
    theirs.is_digit: str.isdigit,
    theirs.is_lower: str.islower,
    theirs.is_space: str.isspace,
    theirs.is_title: str.istitle,
    theirs.is_upper: str.isupper,
    theirs.is_punct: _is_punct,
    theirs.is_currency: _is_currency,
    theirs.like_email: _like_email,
    theirs.like_url: _like_url,
    theirs.word_shape: _shape,
}
