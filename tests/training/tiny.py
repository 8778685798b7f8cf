"""A schedule and encoders small enough to fit in a second or two."""

from functools import cache
from itertools import islice

import pytest
import spacy
from spacy.tokens import DocBin, Span

from spacy_nsr import fit, read_conll
from spacy_nsr.training.loop import Run
from tests.support import SAMPLE, TINY, TINY_HEADS

SCHEDULE = {
    "training.max_steps": 12,
    "training.eval_frequency": 5,
    "training.batcher.size": 150,
    "training.optimizer.learn_rate.initial_rate": 0.02,
    "training.optimizer.learn_rate.warmup_steps": 2,
    "training.optimizer.learn_rate.total_steps": 200,
}
TOK2VEC = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "width": 16,
    "depth": 1,
    "embed_size": 200,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": True,
    "pretrained_vectors": None,
}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 16, "upstream": "*"}
LISTENING_COMPONENT = {"model": {**TINY_HEADS, "tok2vec": LISTENER}}


@cache
def _sample(split):
    return DocBin(docs=islice(read_conll(SAMPLE / f"{split}.conll"), 40))


def first_docs(nlp, split, n):
    return list(islice(_sample(split).get_docs(nlp.vocab), n))


def relabelled(nlp, split, n, names):
    """The first Docs with some labels renamed, or dropped where the new name is None."""
    docs = first_docs(nlp, split, n)
    for doc in docs:
        ents = [(ent.start, ent.end, names.get(ent.label_, ent.label_)) for ent in doc.ents]
        doc.ents = [Span(doc, *ent) for ent in ents if ent[2]]
    return docs


def tiny_nlp(**settings):
    """Not English, whose tokenizer takes longer to make than these models take to train."""
    nlp = spacy.blank("xx")
    nlp.add_pipe("nsr_ner", config=TINY | settings)
    return nlp


def listening_nlp():
    nlp = spacy.blank("xx")
    nlp.add_pipe("tok2vec", config={"model": TOK2VEC})
    nlp.add_pipe("nsr_ner", config=LISTENING_COMPONENT)
    return nlp


def tiny_fit(nlp, train=None, dev=None, *, overrides=None, **options):
    train = first_docs(nlp, "train", 16) if train is None else train
    dev = first_docs(nlp, "dev", 5) if dev is None else dev
    return fit(nlp, train, dev, overrides=SCHEDULE | (overrides or {}), **options)


def fit_until(step, monkeypatch, nlp, **options):
    def fail(run, at, epoch):
        if at == step:
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Run, "_before_update", fail)
        tiny_fit(nlp, **options)


def weights(nlp, names=None):
    pipes = [(n, p) for n, p in nlp.components if names is None or n in names]
    return {name: pipe.to_bytes(exclude=["vocab"]) for name, pipe in pipes}
