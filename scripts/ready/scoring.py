"""F1 on people, organisations and places, which corpora with any labels have, from plain text."""

import re
from collections.abc import Iterable
from pathlib import Path

from spacy.language import Language

from spacy_nsr.corpus import CharSpan
from spacy_nsr.evaluation import Counts

from .passages import read_columns

_KINDS = {
    "person": r"per|person|nam_liv_person.*",
    "organisation": r"org|organization|corporation|group|nam_org_(?!nation).*",
    "place": r"loc|gpe|fac|location|locorg|facility|nam_(loc|fac)_.*",
}
# Corpora disagree on whether these are part of a name.
_EXTRAS = re.compile(r"(?is)(?:the\s+|(?:mrs?|ms|dr)\.?\s+)?(.+?)(?:\s?['\u2019]s?)?")
_LONGEST = 5_000  # tokens of a text, for corpora that mark no documents


def f1_on_names(nlp: Language, corpus: Path, limit: int = 0) -> float:
    """`limit` is a number of characters, after which no further text is read."""
    counts, length = Counts(), 0
    for text, spans, _ in read_columns(corpus, limit // 20 or _LONGEST):
        found = _names(text, (CharSpan(e.start_char, e.end_char, e.label_) for e in nlp(text).ents))
        expected = _names(text, spans)
        counts.add(Counts(len(found & expected), len(found), len(expected)))
        if limit and (length := length + len(text)) >= limit:
            break
    return counts.f1


def scores(nlp: Language, folder: Path, limit: int = 0) -> dict[str, float]:
    """On each file of the folder, by its name."""
    files = sorted(folder.iterdir())
    return {file.name.split(".")[0]: round(f1_on_names(nlp, file, limit), 4) for file in files}


def _names(text: str, spans: Iterable[CharSpan]) -> set[tuple[int, int, str]]:
    return {
        (*found.span(1), kind)
        for start, end, label in spans
        for kind, labels in _KINDS.items()
        if re.fullmatch(labels, label.lower()) and (found := _EXTRAS.fullmatch(text, start, end))
    }
