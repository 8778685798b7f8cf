"""Texts with spans: the one form that every source takes before it is tokenised."""

import gzip
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc, Span

from spacy_nsr.corpus import CharSpan, read_conll
from spacy_nsr.text.tokenizer import UNSPACED

NONE_OF = "!"

_NO_SPACE_BEFORE = re.compile(
    rf"[,.;:?!)\]%\u201d\xbb\u2026]+|(?i:n?['\u2019](?:[sdmt]|ll|re|ve)?)|[{UNSPACED}\uff0c\u3002].*"
)
_NO_SPACE_AFTER = re.compile(rf"[(\[$\xa3\xbf\xa1\u201c\u201e\xab@#]|.*[{UNSPACED}\uff0c\u3002]")
_JOINING = "-", "/"


class Passage(NamedTuple):
    """A span's label may be a choice, "GPE|LOC", in which "O" stands for no entity.

    After NONE_OF, the span is no entity itself, and its words have none of those labels.
    """

    text: str
    spans: list[CharSpan]
    fine: Sequence[CharSpan] = ()

    def relabelled(self, name_of: Callable[[str], str | None]) -> "Passage":
        """With new names for the labels. A span whose label has none is left out."""
        named = ((span, name_of(span.label)) for span in self.spans)
        return self._replace(spans=[span._replace(label=name) for span, name in named if name])

    def edited(self, edits: Sequence[tuple[int, int, str]]) -> "Passage":
        """With ranges of the text replaced, in order. An insertion at a span's edge stays out."""
        ends = [0, *(end for _, end, _ in edits)]
        text = "".join(self.text[a:b] + new for a, (b, _, new) in zip(ends, edits, strict=False))
        shifts = [0, *accumulate(len(new) - (end - start) for start, end, new in edits)]
        starts, ends = [start for start, _, _ in edits], ends[1:]
        spans = [
            CharSpan(a + shifts[bisect_right(ends, a)], b + shifts[bisect_left(starts, b)], label)
            for a, b, label in self.spans
        ]
        return Passage(text + self.text[ends[-1] if ends else 0 :], spans)


def joined(passages: Sequence[Passage], gap: str = "") -> Passage:
    starts = accumulate((len(passage.text) + len(gap) for passage in passages), initial=0)
    spans = [
        CharSpan(start + offset, end + offset, label)
        for passage, offset in zip(passages, starts, strict=False)
        for start, end, label in passage.spans
    ]
    return Passage(gap.join(passage.text for passage in passages), spans)


def read_lines(path: Path) -> Iterator[Passage]:
    """A JSON Lines file, with a `text` and perhaps `spans` on each line."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        for record in map(json.loads, file):
            spans = record.get("spans", ())
            yield Passage(
                record["text"], [CharSpan(s["start"], s["end"], s["label"]) for s in spans]
            )


def read_columns(path: Path, n_tokens: int) -> Iterator[Passage]:
    """A column file as people would have typed it, in runs of sentences of about `n_tokens`."""
    for doc in read_conll(path, quotes=False, comments=False):
        run: list[Span] = []
        for sentence in doc.sents:
            if run and sentence.end - run[0].start > n_tokens:
                yield _typed(doc, run)
                run = []
            run.append(sentence)
        yield _typed(doc, run)


def _typed(doc: Doc, sentences: list[Span]) -> Passage:
    text, starts = "", {}
    for sentence in sentences:
        if text:
            text += " " if text[-1] in '.?!"\u201d' else "\n\n"
        before, is_quoting = "", False
        for token in sentence:
            word, opens = token.text, is_quoting and before == '"'
            closes, is_quoting = is_quoting and word == '"', is_quoting ^ (word == '"')
            is_joined = _JOINING.count(word) + _JOINING.count(before) and token.ent_iob_ == "I"
            is_glued = _NO_SPACE_BEFORE.fullmatch(word) or _NO_SPACE_AFTER.fullmatch(before)
            text += "" if not before or is_glued or is_joined or opens or closes else " "
            starts[token.i], text, before = len(text), text + word, word
    entities = doc[sentences[0].start : sentences[-1].end].ents
    spans = [
        CharSpan(starts[ent.start], starts[ent.end - 1] + len(ent[-1]), ent.label_)
        for ent in entities
    ]
    return Passage(text, spans)
