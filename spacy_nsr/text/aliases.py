"""Which mentions in one text name the same entity. Where two entities fit, a name stays alone.

From the fullest name to the shortest, each joins the one entity so far that it fits. An index
gives it a bounded number of those to try, so time is linear.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeVar

from . import names
from .given_names import MAN, WOMAN, formal_forms, sex_of
from .names import KNIGHT, MAIDEN, MISTER, RANK, WIFE, Name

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
_Id = TypeVar("_Id", int, str)
_MOST_CANDIDATES = 32
_COMPATIBLE = [{MAN, MISTER}, {MAN, KNIGHT}, {WOMAN, WIFE}, {WOMAN, MAIDEN}]
_COMPATIBLE += [{RANK, other} for other in (MAN, MISTER, KNIGHT, WOMAN)]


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


def alone(mention: Mention) -> Mention:
    """With its title, but not with its relation to the mention before it."""
    return mention._replace(before="") if mention.before in (BRACKET, ALSO_CALLED) else mention


def spread(ids: Sequence[_Id], owners: Sequence[int]) -> list[_Id]:
    """A mention with no id takes that of its entity's other mentions, unless two ids meet there."""
    given = defaultdict[int, set[_Id]](set)
    for own, owner in zip(ids, owners, strict=True):
        if own:
            given[owner].add(own)
    sole = {owner: theirs.pop() for owner, theirs in given.items() if len(theirs) == 1}
    return [own or sole.get(owner, own) for own, owner in zip(ids, owners, strict=True)]


def group(mentions: Sequence[Mention]) -> list[int]:
    """For each mention, the position of the one that gives its entity's fullest name."""
    firsts: dict[str, dict[Name, int]] = defaultdict(dict)  # by label
    owners = [
        firsts[mention.label].setdefault(names.parse(*mention), position)
        for position, mention in enumerate(mentions)
    ]
    fuller: dict[int, int] = {}
    shared: dict[int, list[int]] = {}  # the two earliest of the people that a name fits
    for label, found in firsts.items():
        if len(found) > 1:
            fits = _fit_people(found) if names.is_person(label) else _fit_things(found, label)
            for short, fitting in fits.items():
                if len(fitting) == 1:
                    fuller[found[short]] = found[fitting[0]]
                else:
                    shared[found[short]] = sorted(map(found.__getitem__, fitting))[:2]
    if shared:
        _part_by_order(owners, shared)
    for position, (_, text, before) in enumerate(mentions):
        if before == ALSO_CALLED or (
            before == BRACKET and _abbreviates(text, mentions[position - 1].text)
        ):
            last, own = (_root(fuller, owner) for owner in owners[position - 1 : position + 1])
            if last != own:
                fuller[own] = last
    return [_root(fuller, owner) for owner in owners] if fuller else owners


def _part_by_order(owners: list[int], shared: dict[int, list[int]]) -> None:
    """Until a second Okafor has been named, a bare "Okafor" can only be the first."""
    later: dict[int, int] = {}
    for position, owner in enumerate(owners):
        if owner in shared:
            first, second = shared[owner]
            is_clear = first < position < second
            owners[position] = first if is_clear else later.setdefault(owner, position)


def _root(fuller: dict[int, int], position: int) -> int:
    while position in fuller:
        fuller[position] = position = fuller.get(fuller[position], fuller[position])
    return position


def _fit_people(people: Collection[Name]) -> dict[Name, list[Name]]:
    """For each name that fits any fuller ones, those."""
    links: dict[Name, list[Name]] = {}
    index: dict[str, list[Name]] = defaultdict(list)
    titles: dict[Name, str] = {}  # what is known of each person
    claims: dict[Name, list[Name]] = defaultdict(list)  # of titled surnames, on an untitled name
    for name in sorted(people, key=_fullness, reverse=True):
        first, last, fitting = name.words[0], name.words[-1], []
        for key in last, first, *formal_forms(first), f"{first[:3]}-", f"{name.letters}.":
            if len(candidates := index.get(key, ())) <= _MOST_CANDIDATES:
                fitting = [full for full in candidates if _fits(name, full, titles[full])]
            if fitting or (len(candidates) > _MOST_CANDIDATES and not name.words[1:]):
                break
        if fitting:
            links[name] = fitting
        if len(fitting) == 1:
            full = fitting[0]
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
    if len(own) == len(words) == 1:  # Either may be a surname, so it takes a sure pet name.
        return own[0] in formal_forms(words[0])
    # Each of its words must be a later one of the full name's, and only a given name may be cut.
    rest = iter(enumerate(own, 1))
    is_part = all(
        any(_stands_for(word, whole, k < len(own)) for k, whole in rest) for word in words
    )
    return is_part and any(word[1:] for word in words)


def _stands_for(word: str, whole: str, is_given_name: bool) -> bool:
    if word in (whole, whole[0]):
        return True
    stem = _DIMINUTIVE.sub("", word)
    is_cut = (len(stem) > 2 and whole.startswith(stem)) or whole in formal_forms(word)
    # One letter makes another name: Daniela, Andreas.
    is_other = whole[:-1] == word or not _agree(sex_of(word), sex_of(whole))
    return is_given_name and is_cut and not is_other


def _agree(one: str, other: str) -> bool:
    pair = {one, other}
    return len(pair - {""}) < 2 or pair in _COMPATIBLE


def _fit_things(things: Collection[Name], label: str) -> dict[Name, list[Name]]:
    """Acronyms for all labels. An organisation's name may also be cut short."""
    is_organisation = names.is_organisation(label)
    if not is_organisation and not any(name.letters for name in things):
        return {}
    links: dict[Name, list[Name]] = {}
    index: dict[tuple[str, ...] | str, list[Name]] = defaultdict(list)
    same: dict[tuple[str, ...], list[Name]] = {}  # but for the legal form
    for name in sorted(things, key=_fullness, reverse=True):
        core, keys = names.keys_of_thing(name, is_organisation)
        fitting = same.get(core) or index.get(name.letters) or index.get(core, [])
        if len(fitting) == 1:
            links[name] = fitting[:]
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
