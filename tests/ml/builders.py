"""Models with random weights, and batches for them."""

import torch

from spacy_nsr.batch import SKIP, make_batch
from spacy_nsr.ml.encoder import build_layout_encoder
from spacy_nsr.pipeline.skip_edges import link, repeats
from spacy_nsr.text import Tokens


def random_model(build, docs, n_types, encoder, *sizes):
    torch.manual_seed(0)
    model = build(build_layout_encoder(**encoder), *sizes)
    model.attrs["n_tags"] = 1 + 4 * n_types
    model.initialize(X=[doc for doc in docs if len(doc)])
    for layer in model.layers:
        for weight in layer.shims[0].module.parameters():
            if weight.requires_grad:  # Many start at zero, which would hide mistakes.
                weight.data += 0.1 * torch.randn_like(weight)
    return model


def linked_batch(docs, max_edges=2**14):
    tokens = Tokens(docs)
    return make_batch(tokens, None, {SKIP: link(repeats(), tokens)}, max_edges)
