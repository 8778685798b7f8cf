"""The `nsr_ner` factory."""

from collections.abc import Callable
from pathlib import Path

from spacy.language import Language
from thinc.api import Model

from ..config import component_defaults
from ..ml.model import is_all_ours, is_typed
from ..pretrained import NAMES, locate
from ..settings import check_choice, refuse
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
    pretrained: str | None = None,
) -> SkipChainRecognizer:
    pipe = SkipChainRecognizer(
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
    if pretrained is not None:
        _load_shipped(pipe, pretrained, nlp.lang)
    return pipe


def _load_shipped(pipe: SkipChainRecognizer, name: str, lang: str | None) -> None:
    """A saved pipeline's own weights are loaded later, and so replace these."""
    check_choice("pretrained", name, NAMES)
    if lang != name.partition("_")[0]:
        refuse("pretrained", name, f"null in a pipeline for the language '{lang}'")
    if not (is_typed(pipe.model) and is_all_ours(pipe.model)):
        refuse("pretrained", name, "null with another model than the default, which it replaces")
    pipe.from_disk(Path(locate(name), "nsr_ner"), exclude=["vocab"])
    pipe.is_pretrained = True
