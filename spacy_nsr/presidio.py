"""A pipeline as the `nlp_engine` of Presidio's `AnalyzerEngine`. It needs the `presidio` extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .pipeline.entities import get_confidence
from .pretrained import load
from .text.names import is_person

try:
    from presidio_analyzer.nlp_engine import NerModelConfiguration, NlpArtifacts, SpacyNlpEngine
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "spacy_nsr.presidio needs Presidio. In a clone, run: pip install '.[presidio]'"
    ) from error


def nlp_engine(
    pipeline: str | Path | Language = "en_nsr",
    languages: Sequence[str] = (),
    configuration: NerModelConfiguration | None = None,
) -> SpacyNlpEngine:
    """An engine whose scores are the entities' confidences. It downloads nothing.

    pipeline: A pipeline, or its name or folder.
    languages: The codes by which Presidio will ask for it. By default the pipeline's, or "en" for
        one of no language, such as xx_nsr.
    configuration: Presidio's names for the labels, and those to ignore. By default, its own names,
        with FAC as a LOCATION and any label of people as a PERSON; labels for which it has none
        are ignored.
    """
    nlp = pipeline if isinstance(pipeline, Language) else load(pipeline)
    if configuration is None:
        usual = NerModelConfiguration().model_to_presidio_entity_mapping or {}
        labels = {label for own in nlp.pipe_labels.values() for label in own}
        mapping = dict.fromkeys(filter(is_person, labels), "PERSON") | usual | {"FAC": "LOCATION"}
        configuration = NerModelConfiguration(
            model_to_presidio_entity_mapping=mapping,
            labels_to_ignore=sorted(labels - {*mapping, *mapping.values()}),
        )
    codes = [languages] if isinstance(languages, str) else list(languages)
    return _Engine(
        nlp, codes or [nlp.lang if nlp.lang not in (None, "xx") else "en"], configuration
    )


class _Engine(SpacyNlpEngine):
    def __init__(self, nlp: Language, codes: list, configuration: NerModelConfiguration) -> None:
        name = f"{nlp.lang}_{nlp.meta['name']}"
        super().__init__([{"lang_code": code, "model_name": name} for code in codes], configuration)
        self.nlp: Any = dict.fromkeys(codes, nlp)

    def load(self) -> None:
        """The pipeline is loaded already. Presidio's own would try to download it."""

    def _doc_to_nlp_artifact(self, doc: Doc, language: str) -> NlpArtifacts:
        # Presidio looks for its context words inside lemmas, and finds them in plain words too.
        if not doc.has_annotation("LEMMA"):
            lowers: Any = doc.to_array(["LOWER"])
            doc.from_array(["LEMMA"], lowers)
        return super()._doc_to_nlp_artifact(doc, language)

    def _get_scores_for_entities(self, doc: Doc) -> list[float]:
        default: Any = self.ner_model_configuration.default_score  # for a ruler's entities
        return [default if (own := get_confidence(ent)) is None else own for ent in doc.ents]
