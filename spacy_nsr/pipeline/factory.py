"""The `nsr_ner` factory."""

from collections.abc import Callable

from spacy.language import Language
from thinc.api import Model

from ..config import component_defaults
from .component import SkipChainRecognizer
from .decoders import Decoder
from .objectives import Objective
from .skip_edges import SkipEdgeRule


@Language.factory(
    "nsr_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "span._.nsr_confidence"],
    default_config=component_defaults(),
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_nsr_ner(
    nlp: Language,
    name: str,
    model: Model,
    skip_edges: SkipEdgeRule | None,
    objective: Objective,
    decoder: Decoder,
    scorer: Callable | None,
    overwrite: bool,
    min_confidence: float,
    max_grad_norm: float,
    n_threads: int,
    precision: str = "auto",
) -> SkipChainRecognizer:
    return SkipChainRecognizer(
        nlp.vocab,
        model,
        name,
        skip_edges=skip_edges,
        objective=objective,
        decoder=decoder,
        scorer=scorer,
        overwrite=overwrite,
        min_confidence=min_confidence,
        max_grad_norm=max_grad_norm,
        n_threads=n_threads,
        precision=precision,
        nlp=nlp,
    )
