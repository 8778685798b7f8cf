"""Entries as gold Docs: their tokens, and their entities on those tokens."""

from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..text.tokenizer import has_our_tokenizer
from .docs import (
    REJECTED_KEY,
    CharSpan,
    TokenSpan,
    has_text,
    place_of,
    remember_lost_span,
    remember_place,
    set_gold_entities,
    trim_entities,
)
from .entry import UNSPACED, UNSURE, Entry, Tokens
from .errors import CorpusError, Notices, count, notice, quote
from .marks import MarkChecker
from .options import ReadOptions

_STOPS = frozenset(".,")
# Up to one document in five may be empty unasked, and any number in a corpus under ten.
_EMPTY_ONE_IN, _FEWEST_TO_ASK = 5, 10


class Aligner:
    """Makes the Docs of one corpus. `finish` tells what went wrong on the whole."""

    def __init__(self, nlp: Language | Vocab, options: ReadOptions, notices: Notices) -> None:
        self._vocab = nlp if isinstance(nlp, Vocab) else nlp.vocab
        self._nlp, self._options, self._notices = nlp, options, notices
        self._cuts_by_character = isinstance(nlp, Language) and has_our_tokenizer(nlp)
        self._checker = MarkChecker(options, notices)
        self._documents = self._entities = 0
        self._empty, self._first_empty = 0, ""
        self._lost_example = ""
        self._unsegmented, self._first_unsegmented = 0, ""
        self._glued, self._apart = Counter[str](), Counter[str]()
        self._first_glued: dict[str, tuple[str, str]] = {}

    def make_doc(self, entry: Entry) -> Doc:
        if isinstance(entry.tokens, Doc):
            doc = entry.tokens
        elif entry.tokens:
            tokens = entry.tokens
            self._count_stops(entry, tokens)
            # A model that learnt from whole words would find little in the pipeline's characters.
            if self._cuts_by_character and not entry.text.isascii():
                tokens, owners = tokens.by_character()
                lines = entry.lines and [entry.lines[i] for i in owners]
                entry = replace(entry, tokens=tokens, lines=lines)
            doc = tokens.to_doc(self._vocab)
        else:
            assert isinstance(self._nlp, Language)
            doc = self._nlp.tokenizer(entry.text)
            if entry.marks is not None and not has_text(doc, entry.text, self._nlp):
                raise CorpusError(
                    f"{entry.place}: the pipeline's tokenizer changes the text, so the offsets "
                    "do not fit its tokens. Use a tokenizer that keeps the text."
                )
        self._documents += 1
        is_doubtful = entry.marks == [] and not entry.can_say_empty
        self._empty += is_doubtful
        self._first_empty = self._first_empty or entry.place * is_doubtful
        if entry.marks is not None and not (is_doubtful and self._options.empty == "unknown"):
            self._annotate(doc, entry)
        place = place_of(doc)
        if entry.tokens is not None:  # Offsets into a text were trimmed already.
            doc = trim_entities(doc)
        if place_of(doc) is None:
            remember_place(doc, place or entry.place, entry.lines)
        return doc

    def finish(self) -> None:
        if self._empty and not self._options.empty:
            self._query_empty()
        if 2 * self._unsegmented > self._entities:
            raise CorpusError(
                f"{self._first_unsegmented}: the tokenizer does not part the words of this "
                f"language, so {self._unsegmented:,} of {count(self._entities, 'entity')} would be "
                f"lost, such as {self._lost_example}. Give its --lang (zh, ja, th), or use a "
                "tokenizer for it."
            )
        self._checker.finish()
        # Abbreviations keep their stop under any tokenizer, but then most stops stand apart.
        if stops := [stop for stop, glued in self._glued.items() if glued > self._apart[stop]]:
            place, word = self._first_glued[stops[0]]
            notice(
                f"{place}: punctuation is glued to {count(self._glued.total(), 'token')}, such as "
                f"{quote(word)}. These are not the pipeline's tokens, and a model would learn to "
                "take it into names. Export JSON with character offsets, or split it off."
            )

    def _query_empty(self) -> None:
        doubt = (
            f"{self._first_empty}: of {count(self._documents, 'document')}, {self._empty:,} "
            "had no entities, and this form writes the same for a text that nobody opened."
        )
        remedy = (
            "Give --empty outside if they were checked, or --empty unknown if not. In doccano, "
            "tick Export only approved documents."
        )
        if self._documents >= _FEWEST_TO_ASK and _EMPTY_ONE_IN * self._empty > self._documents:
            raise CorpusError(f"{doubt} {remedy}")
        notice(f"{doubt} They are read as checked. {remedy}")

    def _annotate(self, doc: Doc, entry: Entry) -> None:
        bounds = doc.to_array(["IDX", "LENGTH"]).reshape(-1, 2)
        starts, ends = bounds[:, 0].tolist(), bounds.sum(axis=1).tolist()
        entities, unknown = [], list[int]() if entry.rejected is None else list(range(len(doc)))
        for span in self._checker.spans(entry):
            first, end = bisect_right(ends, span.start), bisect_left(starts, span.end)
            self._entities += span.label != UNSURE
            if span.label == UNSURE:
                unknown += range(first, end)
            elif first < end and (starts[first], ends[end - 1]) == span[:2]:
                entities.append(TokenSpan(first, end, span.label))
            else:
                unknown += range(first, end)
                remember_lost_span(doc, span)
                self._count_lost(entry, span, doc, range(first, end))
        set_gold_entities(doc, entities, unknown)
        if entry.rejected is not None:
            accepted = {(e.start_char, e.end_char, e.label_) for e in doc.ents}
            rejected = sorted(set(self._checker.checked(entry.rejected, entry)) - accepted)
            # A span that splits a token cannot be predicted, so its rejection says nothing.
            on_tokens = (doc.char_span(*span) for span in rejected)
            doc.spans[REJECTED_KEY] = [span for span in on_tokens if span is not None]

    def _count_lost(self, entry: Entry, span: CharSpan, doc: Doc, tokens: range) -> None:
        text = entry.text
        if not self._lost_example:
            words = [doc[i].text for i in tokens]
            self._lost_example = f"{quote(text[span.start : span.end])} in {quote(words)}"
        self._notices.add(
            entry.first_place,
            "entity",
            f"lost to tokenisation, the first being {self._lost_example}. The tokens count as "
            "unknown; correct the offsets or the tokenizer to keep such entities.",
        )
        if entry.tokens is None:
            edges = "".join(text[max(i - 1, 0) : i + 1] for i in span[:2])
            if UNSPACED.search(edges):
                self._unsegmented += 1
                self._first_unsegmented = self._first_unsegmented or entry.place

    def _count_stops(self, entry: Entry, tokens: Tokens) -> None:
        for i, word in enumerate(tokens.words):
            if word in _STOPS:
                self._apart[word] += 1
            elif word[-1] in _STOPS and len(word) > 3 and word[-4:-1].isalpha():
                self._glued[word[-1]] += 1
                place = f"{entry.place}:{entry.lines[i]}" if entry.lines else entry.place
                self._first_glued.setdefault(word[-1], (place, word))
