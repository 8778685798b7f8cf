"""`spacy_nsr.Redactor`: pseudonyms for strings, and the way back."""

from collections.abc import Collection
from pathlib import Path

from spacy.language import Language

from ..corpus.docs import has_text
from ..pretrained import load
from .finder import Finder
from .memory import Memory
from .placeholders import replaced
from .pseudonyms import Numbering, entities_of, with_names


class Redactor:
    """Replaces names and identifiers by pseudonyms such as [PERSON_1], and puts them back.

    It remembers all that it has hidden, and a name keeps its pseudonym from one text to the next.
    So use one for each conversation, and none in two threads at once.

    pipeline: A pipeline, or its name or folder. Several Redactors can share a loaded one.
    labels: The kinds to hide, such as ["PERSON", "EMAIL"]. By default all of them.
    """

    def __init__(
        self, pipeline: str | Path | Language = "en_nsr", labels: Collection[str] = ()
    ) -> None:
        if isinstance(labels, str):
            raise ValueError(f"labels is the string {labels!r}. Give a list of labels.")
        self.nlp = pipeline if isinstance(pipeline, Language) else load(pipeline)
        self._finder = Finder(self.nlp, labels, hides_pseudonyms=True)
        self._numbering = Numbering()
        self._memory = Memory()
        self._originals: dict[str, str] = {}

    def redact(self, text: str) -> str:
        doc = self.nlp.make_doc(text)
        if not has_text(doc, text, self.nlp):
            raise ValueError("The pipeline's tokenizer changes the text, so it cannot be restored.")
        ((doc, hidden),) = self._finder.find([doc], self._memory.names_for(text))
        mentions, entities = entities_of(doc, text, hidden)
        pseudonyms = self._numbering.assign(entities, self._memory.pseudonym_of)
        self._memory.add(mentions, entities, pseudonyms)
        redacted = replaced(text, hidden, pseudonyms)[0]
        if self._originals.setdefault(redacted, text) != text:
            # "Hi Maria" and "Hi Okafor" must differ, or one of them could not be restored.
            redacted = replaced(text, hidden, self._numbering.assign(entities))[0]
            self._originals[redacted] = text
        return redacted

    def restore(self, text: str) -> str:
        """The original of a text that `redact` gave. In any other, such as a reply, each known
        pseudonym becomes its entity's fullest name.
        """
        original = self._originals.get(text)
        return with_names(text, self._numbering.names) if original is None else original
