"""The `nsr_ner` factory, and finding what it made in a pipeline."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from spacy.language import Language
from thinc.api import Model

from ..config import component_defaults
from ..corpus import REJECTED_KEY
from ..ml.engine import PRECISIONS
from ..ml.model import is_all_ours, is_typed
from ..pretrained import NAMES, locate
from ..settings import check_bool, check_choice, check_int, check_number, refuse
from .component import SkipChainRecognizer
from .cover import COVER_KEY
from .decoders import Decoder
from .objectives import ChainLikelihood, Objective
from .skip_edges import repeats


@Language.factory(
    "nsr_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "span._.nsr_confidence"],
    default_config=component_defaults()
    | {"skip_edges": "auto", "set_sentences": False, "keep": None},
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_nsr_ner(
    nlp: Language,
    name: str,
    model: Model,
    skip_edges: Any,
    objective: Objective,
    decoder: Decoder,
    scorer: Callable | None,
    overwrite: bool,
    keep: list[str] | None,
    spans_key: str | None,
    set_sentences: bool,
    min_confidence: float,
    max_grad_norm: float,
    n_threads: int,
    precision: str,
    pretrained: str | None,
) -> SkipChainRecognizer:
    if not isinstance(model, Model) or "heads" not in model.ref_names:
        refuse("model", getattr(model, "name", model), "a spacy_nsr.SkipChain.v2 or .v1")
    if isinstance(skip_edges, Mapping):  # settings alone, which are the default rule's
        skip_edges = repeats(**skip_edges)
    if skip_edges not in (None, "auto") and not callable(skip_edges):
        refuse("skip_edges", skip_edges, 'a registered rule, "auto", or null for none')
    if not isinstance(objective, Objective):
        refuse("objective", objective, "spacy_nsr.SampleRank.v1 or .ChainLikelihood.v1")
    if isinstance(objective, ChainLikelihood) and skip_edges is not None:
        refuse("skip_edges", skip_edges, "null when the objective is the chain likelihood")
    if not isinstance(decoder, Decoder):
        refuse("decoder", decoder, "spacy_nsr.MapDecoder.v1 or .GibbsDecoder.v1")
    if scorer is not None and not callable(scorer):
        refuse("scorer", scorer, "a registered scorer, or null for none")
    check_bool("overwrite", overwrite)
    if spans_key in ("", COVER_KEY, REJECTED_KEY):
        refuse("spans_key", spans_key, "a key of your own, or null for doc.ents")
    check_bool("set_sentences", set_sentences)
    check_number("min_confidence", min_confidence, maximum=1)
    check_number("max_grad_norm", max_grad_norm)
    check_int("n_threads", n_threads)
    check_choice("precision", precision, PRECISIONS)
    pipe = SkipChainRecognizer(
        nlp.vocab,
        model,
        name,
        skip_edges=skip_edges,
        objective=objective,
        decoder=decoder,
        scorer=scorer,
        overwrite=overwrite,
        keep=keep,
        spans_key=spans_key,
        set_sentences=set_sentences,
        min_confidence=min_confidence,
        max_grad_norm=max_grad_norm,
        n_threads=n_threads,
        precision=precision,
    )
    if pretrained is not None:
        _load_shipped(pipe, pretrained, nlp.lang)
    return pipe


def _load_shipped(pipe: SkipChainRecognizer, name: str, lang: str | None) -> None:
    """A saved pipeline's own weights are loaded later, and replace all of this."""
    check_choice("pretrained", name, NAMES)
    if name.partition("_")[0] not in (lang, "xx"):
        refuse("pretrained", name, f"xx_nsr or null in a pipeline for the language '{lang}'")
    if not (is_typed(pipe.model) and is_all_ours(pipe.model)):
        refuse("pretrained", name, "null with another model than the default, which it replaces")
    pipe.from_disk(Path(locate(name), "nsr_ner"), exclude=["vocab"])
    pipe.is_pretrained = True


def recognizers(nlp: Language) -> list[SkipChainRecognizer]:
    """The enabled `nsr_ner` components, under whatever names they were added."""
    return [pipe for _, pipe in nlp.pipeline if isinstance(pipe, SkipChainRecognizer)]


def main_recognizers(nlp: Language) -> list[SkipChainRecognizer]:
    """Without those that only serve a later one's `keep`."""
    found = recognizers(nlp)
    keeper = max((k for k, pipe in enumerate(found) if pipe.keep is not None), default=0)
    return [pipe for k, pipe in enumerate(found) if k >= keeper or pipe.spans_key]


def span_keys(nlp: Language) -> list[str]:
    """The groups of `doc.spans` that the pipeline's `nsr_ner` components write."""
    return list(dict.fromkeys(pipe.spans_key for pipe in recognizers(nlp) if pipe.spans_key))


def entity_keys(nlp: Language) -> list[str | None]:
    """Where the pipeline's entities are: None stands for `doc.ents`, if anything may set that."""
    has_others = len(nlp.pipe_names) > sum(bool(pipe.spans_key) for pipe in recognizers(nlp))
    return [*[None] * (has_others or not span_keys(nlp)), *span_keys(nlp)]


def find_recognizer(nlp: Language, name: str | None = None) -> SkipChainRecognizer:
    """The named `nsr_ner`, or the one enabled one. Beside others, the one that sets `doc.ents`."""
    found = [p for p in recognizers(nlp) if p.name == name] if name else main_recognizers(nlp)
    found = [pipe for pipe in found if not pipe.spans_key] or found
    if len(found) == 1:
        return found[0]
    if found:
        names = " and ".join(repr(pipe.name) for pipe in found)
        raise ValueError(f"The pipeline has several nsr_ner, {names}. Disable all but one.")
    disabled = [other for other in nlp.disabled if nlp.get_pipe_meta(other).factory == "nsr_ner"]
    remedy = f"nlp.enable_pipe({disabled[0]!r})" if disabled else 'nlp.add_pipe("nsr_ner")'
    raise ValueError(
        f"The pipeline has no nsr_ner{f' called {name!r}' if name else ''} among its enabled "
        f"components {nlp.pipe_names}. Call {remedy}, or use the ready-made en_nsr."
    )
