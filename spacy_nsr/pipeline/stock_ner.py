"""Telling the guesses of spaCy's `ner` from the entities that a ruler or the user has set."""

from typing import Any

from spacy.language import Language
from spacy.pipeline import EntityRecognizer
from spacy.tokens import Doc

from .entities import mark_as_guess

STOCK_FACTORIES = ("ner", "beam_ner")


class MarkingRecognizer(EntityRecognizer):
    """spaCy's `ner`, which also marks the entities that it adds. Its own leave no trace."""

    def set_annotations(self, docs: list[Doc], states: Any) -> None:
        presets = [{ent.start for ent in doc.ents} for doc in docs]
        super().set_annotations(docs, states)
        for doc, starts in zip(docs, presets, strict=True):
            for ent in doc.ents:
                if ent.start not in starts:
                    mark_as_guess(ent)


def mark_guesses_before(component: Any, nlp: Language) -> None:
    """Have each `ner` before the component mark its guesses. It keeps its model and settings."""
    pipe: Any
    for position, (name, pipe) in enumerate(nlp.components):
        if pipe is component:
            return
        if type(pipe) is EntityRecognizer:
            marking = MarkingRecognizer(
                pipe.vocab, pipe.model, name, pipe.moves, scorer=pipe.scorer
            )
            marking.cfg = pipe.cfg
            nlp._components[position] = name, marking
