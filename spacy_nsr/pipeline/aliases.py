"""`nsr_aliases`: the mentions of one entity in a Doc get the same `ent.id_`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_TYPE, ORTH, SPACY
from spacy.language import Language
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ..arrays import IOB_BEGIN, IOB_INSIDE
from ..text.aliases import LAST_WORDS, REACH, Mention, context, group, spread
from ..text.names import NO_NAMES, TITLES

_COLUMNS: Any = [ENT_IOB, ENT_TYPE, ENT_ID, ORTH, SPACY]
_NO_NAMES = {0, *map(get_string_id, NO_NAMES)}
_STOP = get_string_id(".")
# Few mentions follow one of these, and only then are the words before them read.
_SIGNS = {
    get_string_id(form + stop)
    for word in [*filter(TITLES.get, TITLES), *LAST_WORDS.split()]
    for form in (word, word.title(), word.upper())
    for stop in ("", ".")
}


@Language.component("nsr_aliases", requires=["doc.ents"], assigns=["token.ent_id"])
def set_alias_ids(doc: Doc) -> Doc:
    """An id is the entity's fullest name, unless a ruler has given one of its mentions an id."""
    table: Any = doc.to_array(_COLUMNS).reshape(-1, len(_COLUMNS))
    found = list(_mentions(doc, table))
    if not found:
        return doc
    bounds, mentions = zip(*found, strict=True)
    owners, ids = group(mentions), table[:, 2].tolist()
    given = [ids[start] for start, _ in bounds]
    made, taken = dict[int, int](), set(given)
    given = spread(given, owners) if any(taken) else given
    for (start, end), owner, own in zip(bounds, owners, given, strict=True):
        if not (own or owner in made):
            made[owner] = _new_id(doc, mentions[owner], taken)
        ids[start:end] = [own or made[owner]] * (end - start)
    values: Any = np.array(ids, dtype=np.uint64)
    return doc.from_array([ENT_ID], values)


def _mentions(doc: Doc, table: np.ndarray) -> Iterator[tuple[tuple[int, int], Mention]]:
    """From arrays, since making `doc.ents` would take longer than all the rest."""
    codes, types, _, orths, spaces = table.T.tolist()
    codes.append(0)
    strings: Any = doc.vocab.strings
    end = label = 0
    for start in np.flatnonzero(table[:, 0] == IOB_BEGIN).tolist():
        if types[start] in _NO_NAMES:
            continue
        before = ""
        if start and orths[start - 1 - (orths[start - 1] == _STOP and start > 1)] in _SIGNS:
            words = [strings[key] for key in orths[max(end, start - REACH) : start]]
            before = context(words, types[start] == label and start - end <= REACH)
        label = types[start]
        text, end = strings[orths[start]], start + 1
        while codes[end] == IOB_INSIDE:
            text, end = text + " " * spaces[end - 1] + strings[orths[end]], end + 1
        yield (start, end), Mention(strings[types[start]], text, before)


def _new_id(doc: Doc, mention: Mention, taken: set[int]) -> int:
    """Two entities may be spelt alike, as Mr and Mrs Lee are, or a person and a place."""
    name = " ".join(mention.text.split())
    key, number = doc.vocab.strings.add(name), 1
    while key in taken:
        number += 1
        key = doc.vocab.strings.add(f"{name} ({number})")
    taken.add(key)
    return key
