"""Entries as gold Docs: their tokens, and their entities on those tokens."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .docs import CharSpan, TokenSpan, remember_lost_span, remember_place, set_gold_entities
from .entry import UNSURE, Entry, Tokens
from .errors import CorpusError, Notices, count, notice, quote
from .marks import MarkChecker
from .options import ReadOptions

# Thai, Lao, Burmese, Khmer, kana and Chinese characters
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_SEGMENTED_LANGUAGES = ("zh", "ja", "th")
_STOPS = frozenset(".,")


class Aligner:
    """Makes the Docs of one corpus. `finish` tells what went wrong on the whole."""

    def __init__(self, nlp: Language | Vocab, options: ReadOptions, notices: Notices) -> None:
        self.vocab = nlp if isinstance(nlp, Vocab) else nlp.vocab
        self._nlp, self._notices = nlp, notices
        self._checker = MarkChecker(options, notices)
        self._entities = 0
        self._lost_example = ""
        self._unsegmented, self._first_unsegmented = 0, ""
        self._glued, self._apart = Counter[str](), Counter[str]()
        self._first_glued: dict[str, tuple[str, str]] = {}

    def make_doc(self, entry: Entry) -> Doc:
        if isinstance(entry.tokens, Doc):
            doc = entry.tokens
        elif entry.tokens:
            doc = entry.tokens.to_doc(self.vocab)
            self._count_stops(entry, entry.tokens)
        else:
            assert isinstance(self._nlp, Language)
            doc = self._nlp.tokenizer(entry.text)
            if entry.marks is not None and doc.text != entry.text:
                raise CorpusError(
                    f"{entry.place}: the pipeline's tokenizer changes the text, so the offsets "
                    "do not fit its tokens. Use a tokenizer that keeps the text."
                )
        if entry.marks is not None:
            self._annotate(doc, entry)
        remember_place(doc, entry.place, entry.lines)
        return doc

    def finish(self) -> None:
        if 2 * self._unsegmented > self._entities:
            raise CorpusError(
                f"{self._first_unsegmented}: the tokenizer does not part the words of this "
                f"language, so {self._unsegmented:,} of {count(self._entities, 'entity')} would be "
                f"lost, such as {self._lost_example}. Give its --lang (zh, ja, th), or use a "
                "pipeline for it."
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

    def _annotate(self, doc: Doc, entry: Entry) -> None:
        bounds = doc.to_array(["IDX", "LENGTH"]).reshape(-1, 2)
        starts, ends = bounds[:, 0].tolist(), bounds.sum(axis=1).tolist()
        entities, unknown = [], list[int]() if entry.is_complete else list(range(len(doc)))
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
        if entry.tokens is None and self.vocab.lang not in _SEGMENTED_LANGUAGES:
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
