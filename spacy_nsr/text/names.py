"""Taking a name apart: its words, less titles and legal forms, and what it may be short for."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from .forms import normal_form
from .given_names import MAN, WOMAN

_PEOPLE = re.compile(
    r"(?i)^PERS?$|PERSON|PATIENT|(?:^|FIRST|GIVEN|MIDDLE|LAST|SUR|FAMILY|FULL|NICK)[ _-]?NAME"
)
_ORGANISATIONS = re.compile(r"(?i)^ORG|COMPANY|CORPORATION")
NO_NAMES = frozenset({"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"})
MISTER, KNIGHT, WIFE, MAIDEN, RANK = "mister", "knight", "wife", "maiden", "rank"

_TITLES = {
    MAN: "master king prince duke earl count uncle father brother",
    MISTER: "mr mister monsieur herr hr dhr meneer señor senor sr signor",
    KNIGHT: "sir lord",
    WOMAN: "ms frau mevrouw mevr dame queen princess duchess countess aunt sister mother",
    WIFE: "mrs lady madame madam mme señora senora sra signora",
    MAIDEN: "miss mademoiselle mlle srta",
    RANK: "captain capt colonel col general gen major sergeant sgt lt lieutenant admiral",
    "": "dr doctor prof professor rev reverend judge justice president senator governor officer "
    "nurse cllr farmer councillor saint the old young little poor dear dearest good late "
    "esq phd md",
}
TITLES = {word: kind for kind, words in _TITLES.items() for word in words.split()}
_GENERATIONS = frozenset(["jr", "sr", "junior", "senior", "ii", "iii", "iv"])
_LEGAL_FORMS = re.compile(
    r"(?: (?:inc|incorporated|ltd|limited|llc|llp|lp|plc|corp|corporation|co|company|gmbh|ag|kg|sa"
    r"|s a|spa|srl|bv|b v|nv|n v|ab|as|oy|pty|pvt|group|holdings?|fc|f c|and(?= co)))+$"
)
_SMALL_WORDS = frozenset("of the and for in on de la du des der van von voor für und et".split())  # noqa: SIM905
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]{2,})?")
_EPITHETS = re.compile(r"^(?:[a-z]+ ){1,4}(?=[A-Z])|(?: [a-z]+){1,4}$")
_LONGEST = 12  # words of a name that are compared


class Name(NamedTuple):
    words: tuple[str, ...]  # in lower case, without accents
    title: str = ""  # one of the keys of _TITLES
    generation: str = ""
    letters: str = ""  # if it is written like an acronym


@lru_cache(1024)
def is_person(label: str) -> bool:
    return bool(_PEOPLE.search(label)) and not is_organisation(label)


@lru_cache(1024)
def is_organisation(label: str) -> bool:
    return bool(_ORGANISATIONS.search(label))


@lru_cache(2**14)
def parse(label: str, text: str, word_before: str) -> Name:
    name = _person(text, TITLES.get(word_before, "")) if is_person(label) else _thing(text)
    return name if name.words else Name((text,))


def _person(text: str, title: str) -> Name:
    if not text.istitle():
        # Words in lower case around a name describe it: "the talented Miss Cowley", "Meg dear".
        text = _EPITHETS.sub("", text) if not text.islower() else text
    surname, comma, given = text.partition(",")
    words = _words(text)
    generation = words.pop() if words[1:] and words[-1] in _GENERATIONS else ""
    if comma and not generation:  # Okafor, Maria
        words = _words(given) + _words(surname)
    while words[1:] and words[0] in TITLES:
        title = TITLES[words.pop(0)] or title
    letters = words[0] if len(words) == 1 and text.isupper() and 1 < len(words[0]) < 4 else ""
    return Name(tuple(words), title, generation, letters)


def _thing(text: str) -> Name:
    words = _words(text)
    words = words[1:] if words[1:] and words[0] == "the" else words
    capitals = sum(map(str.isupper, text))
    is_spelt = capitals > 1 and all(len(word) == 1 for word in words)  # U.S.A.
    if is_spelt or (capitals > 1 and len(words) == 1 and 2 * capitals > len(words[0])):
        return Name(("".join(words),), letters="".join(words))
    return Name(tuple(words))


def initials(words: Iterable[str]) -> str:
    return "".join([word[0] for word in words])


@lru_cache(2**14)
def keys_of_thing(name: Name, may_be_cut: bool) -> tuple[tuple[str, ...], set]:
    """The core of a name, and what it may be called: acronyms, and the cores of shorter names."""
    words = tuple(_LEGAL_FORMS.sub("", " ".join(name.words)).split()) if may_be_cut else name.words
    # With and without the small words: "Bank of England" is BOE or BE.
    main = [word for word in words if word not in _SMALL_WORDS]
    keys: set = {initials(each) for each in (name.words, words, main) if each[1:]}
    if not may_be_cut:
        return words, keys
    core = tuple(word.removesuffix("s") for word in words)
    # "Barry University School of Medicine" is a part of Barry University, and no name for it.
    starts = (n for n in range(1, len(core)) if len(core) - n < 3 or n == 1)
    keys |= {core, *(core[:n] for n in starts if words[n] not in _SMALL_WORDS)}
    keys |= {core[n:] for n in range(1, len(core))}
    keys |= {core[:n] + core[n + 1 :] for n in range(1, len(core) - 1)}
    return core, keys


def _words(text: str) -> list[str]:
    if not text.isascii():
        parted = unicodedata.normalize("NFD", normal_form(text))
        text = "".join(char for char in parted if not "\u0300" <= char <= "\u036f")
    if "'" in text:
        text = re.sub(r" ?' ?s\b", "", text)
    return _WORD.findall(text.casefold().replace("&", " and "))[:_LONGEST]
