"""Which mentions in one text name the same entity. Where two entities fit, a name stays alone.

From the fullest name to the shortest, each joins the one entity so far that it fits. An index
gives it a bounded number of those to try, so time is linear.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from . import names
from .given_names import MAN, WOMAN, formal_forms, sex_of
from .names import KNIGHT, MAIDEN, MISTER, WIFE, Name

BRACKET, ALSO_CALLED = "(", "="
REACH = 8
# With which such words can end.
LAST_WORDS = "( : \" ' \u201c \u2018 as a aka a.k.a alias born née nicknamed hereinafter formerly"
LAST_WORDS += " spelled spelt called abbreviated simply"
_ALSO_CALLED = re.compile(
    r"(?:[(,;] )?(?:(?:also|better|commonly|formerly|later|now|or|professionally|simply) )*"
    r"(?:(?:known|referred to|trading|doing business) (?:\w+ly )?as|a ?\.? ?k ?\.? ?a ?\.?|alias"
    r"|born|née|nicknamed|hereinafter|formerly|(?:spelled|spelt|abbreviated)(?: as)?"
    r"|(?<=also )called)"
    r"(?: the| simply| [\"'\u201c\u2018:])*"
    r"|\( (?:[A-Z][a-z]+ ){1,2}:"  # a name in another language
)
_DIMINUTIVE = re.compile(r"(?:(?<=(.))\1(?:y|ie)|(?<=....)(?:y|ie))$")  # Siddy, Georgie
_MOST_CANDIDATES = 32
_COMPATIBLE = [{MAN, MISTER}, {MAN, KNIGHT}, {WOMAN, WIFE}, {WOMAN, MAIDEN}]
_LEAST_LIKENESS = 0.8  # of two spellings of one word


class Mention(NamedTuple):
    label: str
    text: str
    # What `context` makes of the words before it.
    before: str = ""


def context(words: Sequence[str], follows_its_label: bool) -> str:
    """From up to REACH words before a mention, back to the last one: a title, or a relation."""
    if follows_its_label and words:
        if words[0] == BRACKET and len(words) == 1:
            return BRACKET
        if _ALSO_CALLED.fullmatch(" ".join(words)):
            return ALSO_CALLED
    word = words[-2] if words[1:] and words[-1] == "." else "".join(words[-1:])
    return word if names.TITLES.get(word := word.lower().removesuffix(".")) else ""


def group(mentions: Sequence[Mention]) -> list[int]:
    """For each mention, the position of the one that gives its entity's fullest name."""
    firsts: dict[str, dict[Name, int]] = defaultdict(dict)  # by label
    owners = [
        firsts[mention.label].setdefault(names.parse(*mention), position)
        for position, mention in enumerate(mentions)
    ]
    fuller: dict[int, int] = {}
    for label, found in firsts.items():
        if len(found) > 1:
            links = _link_people(found) if names.is_person(label) else _link_things(found, label)
            fuller |= {found[short]: found[long] for short, long in links.items()}
    for position, (_, text, before) in enumerate(mentions):
        if before == ALSO_CALLED or (
            before == BRACKET and _abbreviates(text, mentions[position - 1].text)
        ):
            last, own = (_root(fuller, owner) for owner in owners[position - 1 : position + 1])
            if last != own:
                fuller[own] = last
    return [_root(fuller, owner) for owner in owners] if fuller else owners


def _root(fuller: dict[int, int], position: int) -> int:
    while position in fuller:
        fuller[position] = position = fuller.get(fuller[position], fuller[position])
    return position


def _link_people(people: Collection[Name]) -> dict[Name, Name]:
    links: dict[Name, Name] = {}
    index: dict[str, list[Name]] = defaultdict(list)
    titles: dict[Name, str] = {}  # what is known of each person
    claims: dict[Name, list[Name]] = defaultdict(list)  # of titled surnames, on an untitled name
    for name in sorted(people, key=_fullness, reverse=True):
        first, last, fitting = name.words[0], name.words[-1], []
        for key in last, first, *formal_forms(first), f"{first[:3]}-", f"{name.letters}.":
            if candidates := index.get(key):
                is_crowded = len(candidates) > _MOST_CANDIDATES
                fitting = (
                    candidates
                    if is_crowded
                    else [c for c in candidates if _fits(name, c, titles[c])]
                )
                if fitting:
                    break
        if len(fitting) == 1:
            links[name] = full = fitting[0]
            if name.words[1:]:
                titles[full] = name.title or titles[full]
            elif name.title:
                claims[full].append(name)
        elif not fitting:
            titles[name] = name.title or (sex_of(first) if name.words[1:] else "")
            for key in {*name.words, f"{first[:3]}-", f"{names.initials(name.words)}."}:
                index[key].append(name)
    for rivals in claims.values():  # Mr and Mrs Okafor: nothing says which of them is Chidi.
        if not all(_agree(one.title, other.title) for one in rivals[:4] for other in rivals[:4]):
            for rival in rivals:
                del links[rival]
    return links


def _fullness(name: Name) -> tuple[int, int, bool]:
    return len(name.words), sum(map(len, name.words)), bool(name.title or name.generation)


def _fits(short: Name, full: Name, title: str) -> bool:
    words, own = short.words, full.words
    implied = sex_of(words[0]) if words[1:] or (own[1:] and words[0] != own[-1]) else ""
    if not _agree(short.title or implied, title) or short.generation not in ("", full.generation):
        return False
    if short.letters == names.initials(own) or sorted(words) == sorted(own):
        return True
    if len(words) == len(own) > 1 and all(map(_is_respelt, words, own)):
        return any(map(str.__eq__, words, own))
    # Each of its words must be a later one of the full name's, and only a given name may be cut.
    rest = iter(enumerate(own, 1))
    is_part = all(
        any(_stands_for(word, whole, k < len(own)) for k, whole in rest) for word in words
    )
    return is_part and any(word[1:] for word in words)


def _stands_for(word: str, whole: str, is_given_name: bool) -> bool:
    if word == whole or word == whole[0]:
        return True
    stem = _DIMINUTIVE.sub("", word)
    is_cut = (len(stem) > 2 and whole.startswith(stem)) or whole in formal_forms(word)
    is_other_sex = whole in (f"{word}a", f"{word}e") or not _agree(sex_of(word), sex_of(whole))
    return is_given_name and is_cut and not is_other_sex


def _is_respelt(one: str, other: str) -> bool:
    """Zakhary and Zachary, but not Daniel and Daniela or Maria and Mario: the ends must agree."""
    if one == other or min(len(one), len(other)) < 6 or (one[0], one[-1]) != (other[0], other[-1]):
        return one == other
    return SequenceMatcher(None, one[:30], other[:30]).ratio() >= _LEAST_LIKENESS


def _agree(one: str, other: str) -> bool:
    pair = {one, other}
    return len(pair - {""}) < 2 or pair in _COMPATIBLE


def _link_things(things: Collection[Name], label: str) -> dict[Name, Name]:
    """Acronyms for all labels. An organisation's name may also be cut short."""
    is_organisation = names.is_organisation(label)
    if not is_organisation and not any(name.letters for name in things):
        return {}
    links: dict[Name, Name] = {}
    index: dict[tuple[str, ...] | str, list[Name]] = defaultdict(list)
    same: dict[tuple[str, ...], list[Name]] = {}  # but for the legal form
    for name in sorted(things, key=_fullness, reverse=True):
        core, keys = names.keys_of_thing(name, is_organisation)
        fitting = same.get(core) or index.get(name.letters) or index.get(core, [])
        if len(fitting) == 1:
            links[name] = fitting[0]
        elif not fitting:
            same[core] = [name]
            for key in keys:
                index[key].append(name)
    return links


def _abbreviates(short: str, long: str) -> bool:
    """As in "Nederlandse Spoorwegen (NS)" or "dopamine (DA)": its letters come in that order."""
    letters, rest = [c for c in short.casefold() if c.isalnum()], iter(long.casefold())
    is_short = 1 < len(letters) < len(long) and " " not in short and not short.istitle()
    return is_short and all(letter in rest for letter in letters)
