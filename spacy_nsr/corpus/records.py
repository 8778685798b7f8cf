"""Input to annotate: texts or tokenised Docs, with no entities, from any supported format."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .docs import clear_entities, has_text, set_norms
from .entry import Tokens, distinct
from .errors import CorpusError, Notices, refuse
from .options import ReadOptions
from .reading import read_entries


class Record(NamedTuple):
    """One document, small and cheap to send to another process."""

    place: str
    content: str | Tokens | bytes  # the last is a serialised Doc
    length: int  # in characters
    fields: dict[str, Any]  # what goes to the output beside the entities
    withheld: dict[str, Any] | None = None  # the fields that go to a redaction's key instead

    def to_doc(self, nlp: Language) -> Doc:
        if self.length > nlp.max_length:
            raise ValueError(
                f"the text has {self.length:,} characters and the pipeline takes at most "
                f"{nlp.max_length:,}. Raise --max-length if there is memory enough."
            )
        if isinstance(self.content, str):
            doc = nlp.make_doc(self.content)
            if not has_text(doc, self.content, nlp):
                raise ValueError("the tokenizer changes the text, so offsets would not fit.")
            return doc
        if isinstance(self.content, Tokens):
            return set_norms(self.content.to_doc(nlp.vocab), nlp)
        # Entities on the input would be presets, and its norms may be another pipeline's.
        return set_norms(clear_entities(Doc(nlp.vocab).from_bytes(self.content)), nlp)


def read_records(
    name: str,
    files: Sequence[Path],
    nlp: Language | Vocab,
    options: ReadOptions,
    on_error: Callable[[CorpusError], None] = refuse,
) -> Iterator[Record]:
    """The documents of the files, in order. `on_error` gets each bad record or unreadable file."""
    notices, text_key = Notices(), options.text_key or "text"
    for entry in read_entries(name, files, nlp, options, notices, gold=False, on_error=on_error):
        place, tokens = entry.first_place, entry.tokens
        content = tokens.to_bytes(exclude=["tensor"]) if isinstance(tokens, Doc) else tokens
        # The output has fields of its own, which must not take the place of the input's.
        taken = ["spans"] + [text_key] * (entry.fields.get(text_key) != entry.text)
        fields = entry.fields
        if not fields.keys().isdisjoint(taken):
            fields = dict(zip(distinct(list(fields), taken), fields.values(), strict=True))
        fields = fields if entry.has_own_fields else {"source": place, **fields}
        length = len(entry.text if tokens is None else entry.text.removesuffix(" "))
        yield Record(place, content or entry.text, length, fields)
    notices.give()
