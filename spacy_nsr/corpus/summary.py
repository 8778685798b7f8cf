"""What the readers log about a corpus: how it was read, and what it holds."""

import logging
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from spacy.tokens import Doc

from ..arrays import IOB_BEGIN, IOB_OUTSIDE, IOB_UNKNOWN
from .docs import REJECTED_KEY
from .errors import count, notice, printable

logger = logging.getLogger(__name__)


def log_readings(name: str, readings: Counter[str]) -> None:
    """Log how the input was read: one line for each form that its files have."""
    for reading, files in readings.items():
        which = f" ({count(files, 'file')})" if readings.total() > 1 else ""
        logger.info(printable(f"{name}{which}: {reading}"))


@dataclass
class Totals:
    """Counts over the Docs that have been read."""

    documents: int = 0
    sentences: int = 0
    tokens: int = 0
    unknown: int = 0
    negatives: int = 0  # tokens outside entities, and rejected spans
    labels: Counter[str] = field(default_factory=Counter)

    def add(self, doc: Doc) -> Doc:
        self.documents += 1
        self.tokens += len(doc)
        if len(doc):
            iob, label, start = doc.to_array(["ENT_IOB", "ENT_TYPE", "SENT_START"]).T
            self.sentences += int((start == 1).sum()) if doc.has_annotation("SENT_START") else 0
            self.unknown += int((iob == IOB_UNKNOWN).sum())
            self.negatives += int((iob == IOB_OUTSIDE).sum()) + len(doc.spans.get(REJECTED_KEY, ()))
            self.labels.update(doc.vocab.strings[key] for key in label[iob == IOB_BEGIN] if key)
        return doc

    def report(self, name: str) -> None:
        parts = [count(self.documents, "document")]
        if self.sentences >= self.documents:
            parts.append(count(self.sentences, "sentence"))
        parts += [count(self.tokens, "token"), count(self.labels.total(), "entity")]
        if self.labels:
            shown = [f"{label} {n:,}" for label, n in sorted(self.labels.most_common(30))]
            parts[-1] += f" ({', '.join(shown)}{', ...' * (len(self.labels) > 30)})"
        if self.unknown:
            parts.append(f"{count(self.unknown, 'token')} with an unknown tag")
        logger.info(printable(f"{name}: {', '.join(parts)}"))

        if self.unknown and self.labels and not self.negatives:
            notice(
                f"{name}: no token is tagged O, so a model cannot learn what is not an entity. "
                "Add fully labelled texts, or write O where the tags - and _ stand for it."
            )
        spellings: dict[str, str] = {}
        for label in self.labels:
            letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", label).casefold())
            if (other := spellings.setdefault(letters or label, label)) != label:
                notice(
                    f"{name}: the labels {other!r} and {label!r} differ only in case, accents or "
                    "punctuation, and are kept apart. Spell them alike if they are one."
                )
