"""The two teachers: training the multilingual one, and labelling text with either."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import spacy
import torch
from spacy.language import Language
from spacy.tokens import Doc
from transformers.modeling_outputs import BaseModelOutput

import spacy_nsr
from spacy_nsr.config import load_config
from spacy_nsr.training.labelling import Labelling, Text

from .corpora import read_corpus
from .passages import Passage
from .sources import COARSE, CORPORA, Corpus

_WINDOW, _LABELLING_STRIDE = 128, 120  # tokens
_FROZEN = re.compile(r"embeddings\.|encoder\.layer\.[012]\.")
_ROWS_AT_ONCE = 3
_DEV_TOKENS = 800  # of each corpus
_TEACHER = {
    "nlp.lang": "xx",
    "nlp.tokenizer.@tokenizers": "spacy_nsr.Tokenizer.v1",
    "components.transformer.model.name": "FacebookAI/xlm-roberta-base",
    # The limit counts bytes, of which XLM-R puts about four in a piece.
    "components.transformer.model.get_spans.max_pieces": 1500,
}
_TRAINING = {
    "corpora.train.augmenter": {"@augmenters": "spacy_nsr.Variants.v1", "lower": 0.03}
    | dict.fromkeys(["level", "upper", "title", "wrapped", "lists"], 0.0),
    "training.max_steps": 750,
    "training.optimizer.learn_rate.total_steps": 750,
    "training.optimizer.learn_rate.warmup_steps": 50,
    "training.optimizer.learn_rate.initial_rate": 7e-5,
}


def train_multilingual(data: Path, output: Path) -> None:
    nlp = spacy.util.load_model_from_config(
        load_config("nsr_transformer", _TEACHER), auto_fill=True
    )
    train, dev = list[Doc](), list[Doc]()
    for corpus in filter(lambda corpus: corpus.teacher_tokens, CORPORA):
        docs = _sample(nlp, data, corpus)
        dev += _take(docs, _DEV_TOKENS)
        train += _take(docs, corpus.teacher_tokens)
    nlp.get_pipe("transformer").model.initialize()  # type: ignore[attr-defined]
    for name, parameter in _module(nlp).named_parameters():
        parameter.requires_grad = not _FROZEN.match(name)
    _speed_up(nlp)
    spacy_nsr.fit(
        nlp, train, dev, config="nsr_transformer", overrides=_TRAINING, output=output, resume=True
    )


def load(teacher: str) -> Language:
    """With less overlap between its windows, and in bfloat16."""
    nlp = spacy.load(teacher, exclude=["tagger", "parser", "attribute_ruler", "lemmatizer"])
    for node in nlp.get_pipe("transformer").model.walk():  # type: ignore[attr-defined]
        if "stride" in node.attrs:  # en_core_web_trf's, in word pieces
            node.attrs["stride"] = 128
        if "get_spans" in node.attrs:
            node.attrs["get_spans"].keywords["share"] = _LABELLING_STRIDE / _WINDOW
    for layer in _module(nlp).modules():
        if isinstance(layer, torch.nn.Linear) or nlp.lang == "xx":
            layer.bfloat16()
    _speed_up(nlp)
    return nlp


def label(teacher: str, jobs: Iterable[tuple[Path, list[Passage]]]) -> None:
    """Write each file: the texts with the teacher's spans. A run that was stopped goes on."""
    nlp = load(teacher)
    for path, passages in jobs:
        path.parent.mkdir(parents=True, exist_ok=True)
        texts = [Text(f"{path}:{i}", passage.text) for i, passage in enumerate(passages, 1)]
        Labelling(nlp, path, path.with_suffix(".json")).run(texts, resume=True)


def _sample(nlp: Language, data: Path, corpus: Corpus) -> Iterator[Doc]:
    """Passages with a name in them, in a random order."""
    passages = read_corpus(corpus, corpus.file(data), _WINDOW - 16)
    for passage in random.Random(0).sample(passages, len(passages)):
        if (coarse := passage.relabelled(lambda ours: COARSE.get(ours.split("|")[0]))).spans:
            yield _doc(nlp, coarse)


def _doc(nlp: Language, passage: Passage) -> Doc:
    doc = nlp.make_doc(passage.text)
    spans = (doc.char_span(*span, alignment_mode="expand") for span in passage.spans)
    doc.ents = spacy.util.filter_spans(span for span in spans if span)
    return doc


def _take(docs: Iterator[Doc], n_tokens: int) -> Iterator[Doc]:
    while n_tokens > 0 and (doc := next(docs, None)) is not None:
        n_tokens -= len(doc)
        yield doc


def _module(nlp: Language) -> Any:
    nodes = nlp.get_pipe("transformer").model.walk()  # type: ignore[attr-defined]
    return next(shim._model for node in nodes for shim in node.shims)


def _speed_up(nlp: Language) -> None:
    """On a CPU with bfloat16, products in it are five times as fast."""
    module = _module(nlp)
    forward = torch.autocast("cpu", torch.bfloat16)(module.forward)
    module.forward = _with_less_padding(forward) if nlp.lang == "xx" else forward


def _with_less_padding(forward: Callable[..., Any]) -> Callable[..., BaseModelOutput]:
    def grouped(input_ids: torch.Tensor, attention_mask: torch.Tensor) -> BaseModelOutput:
        lengths, states = attention_mask.sum(1), []
        order = lengths.argsort()
        for rows in order.split(_ROWS_AT_ONCE):
            n = int(lengths[rows].max())
            part = forward(input_ids[rows, :n], attention_mask[rows, :n]).last_hidden_state
            states.append(torch.nn.functional.pad(part.float(), (0, 0, 0, input_ids.shape[1] - n)))
        return BaseModelOutput(torch.cat(states)[order.argsort()])

    return grouped
