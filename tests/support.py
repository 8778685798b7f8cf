"""Small models and data for tests."""

import random
from pathlib import Path

import spacy
from spacy.tokens import Doc
from spacy.util import fix_random_seed, minibatch
from thinc.api import Adam

from spacy_nsr import read_conll
from spacy_nsr.corpus.examples import make_examples

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "assets" / "sample"
FORMAT_1 = ROOT / "tests" / "saved" / "format-1"

TINY_ENCODER = {"width": 52, "char_filters": 16, "word_width": 16, "topic_width": 4}
TINY_HEADS = {"unary_width": 32, "transition_width": 16, "skip_width": 32}
TINY = {"model": {**TINY_HEADS, "tok2vec": TINY_ENCODER}}


def sample_docs(split, nlp):
    return list(read_conll(SAMPLE / f"{split}.conll", nlp.vocab))


def sample_examples(split, nlp):
    return list(make_examples(nlp, sample_docs(split, nlp)))


def make_doc(nlp, annotated, **kwargs):
    """A Doc from words such as "Ann/B-PER". A bare word is O, and "word/-" is unknown."""
    pairs = [item.partition("/")[::2] for item in annotated.split(" ") if item]
    tags = [None if tag == "-" else tag or "O" for _, tag in pairs]
    return Doc(nlp.vocab, words=[word for word, _ in pairs], ents=tags, **kwargs)


def spans(doc):
    return [(ent.start, ent.end, ent.label_) for ent in doc.ents]


def tiny_nlp(**settings):
    nlp = spacy.blank("en")
    nlp.add_pipe("nsr_ner", config={**TINY, **settings})
    return nlp


def train(nlp, examples, epochs, *, seed=0, batch_size=4, initialize=True):
    """A user's own loop. Returns the loss of each epoch."""
    fix_random_seed(seed)
    if initialize:
        nlp.initialize(lambda: examples)
    optimizer = Adam(0.01, use_averages=False, grad_clip=0.0)
    history, examples = [], list(examples)
    for _ in range(epochs):
        random.shuffle(examples)
        losses = {}
        for batch in minibatch(examples, batch_size):
            nlp.update(batch, sgd=optimizer, drop=0.1, losses=losses)
        history.append(losses["nsr_ner"])
    return history
