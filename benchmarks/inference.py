"""The kernel on a trained model's real graphs: its share of training, and its speed."""

from pathlib import Path

import numpy as np
import torch
import typer
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.batchers import minibatch_by_words
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from spacy_nsr import crf
from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.ml.modules import lstm
from spacy_nsr.pipeline import objectives
from spacy_nsr.pipeline.graphs import DocGraph

from . import kernel
from .measuring import inputs, load, medians, record, seconds, timing


def shares_of_training(nlp: Language, gold: list[Doc]) -> dict[str, float]:
    """Train for one pass. The kernel's time includes its Python face. This changes the model."""
    config = nlp.config.interpolate()
    examples = make_examples(nlp, gold, max_length=config["corpora"]["train"]["max_length"])
    batches = list(minibatch_by_words(examples, config["training"]["batcher"]["size"]))
    optimizer, dropout = nlp.create_optimizer(), config["training"]["dropout"]
    in_losses: list[float] = []
    in_lstm: list[float] = []
    with (
        timing(objectives, "sample_rank_gradient", in_losses),
        timing(objectives, "chain_nll_gradient", in_losses),
        timing(lstm, "_in_both_directions", in_lstm),
    ):
        total = seconds(lambda: [nlp.update(b, sgd=optimizer, drop=dropout) for b in batches])
    return {"losses": sum(in_losses) / total, "lstm": sum(in_lstm) / total}


def decoding_speeds(docs: list[Doc], graphs: list[DocGraph], repeats: int) -> dict[str, float]:
    """Tokens a second. pytorch-crf gets sentences sorted by length and padded beforehand."""
    sentences = [
        torch.from_numpy(np.nan_to_num(graph.unary[sent.start : sent.end], neginf=-1e4))
        for doc, graph in zip(docs, graphs, strict=True)
        for sent in doc.sents
    ]
    sentences.sort(key=len)
    viterbi = CRF(graphs[0].unary.shape[1])

    def chains(size: int) -> float:
        groups = [sentences[i : i + size] for i in range(0, len(sentences), size)]
        batches = [
            (pad_sequence(group), pad_sequence([torch.ones(len(s), dtype=bool) for s in group]))
            for group in groups
        ]
        with torch.no_grad():
            return seconds(lambda: [viterbi.decode(*batch) for batch in batches])

    measures = {f"pytorch-crf, batches of {n}": lambda n=n: chains(n) for n in (32, 128, 512)}
    measures["map_decode"] = lambda: seconds(lambda: [crf.map_decode(g) for g in graphs])
    return {name: sum(map(len, docs)) / t for name, t in medians(measures, repeats).items()}


def main(name: str, model: Path, test: Path, repeats: int = 5, tuning: bool = False) -> None:
    """With --tuning, also compare instruction sets, threads and HiGHS on their dense form."""
    torch.set_num_threads(1)
    nlp, gold = load(model, test)
    pipe, docs = nlp.get_pipe("nsr_ner"), inputs(nlp, gold)
    graphs = [graph for doc in docs for graph in pipe.tagger.graphs(doc)]  # one for a short Doc
    dense = [pipe.factor_graph(doc) for doc in docs[::10]]
    figures = {
        "tokens_per_second": decoding_speeds(docs, graphs, repeats),
        "shares_of_training": shares_of_training(nlp, gold),
    }
    if tuning:
        figures["instruction_sets"] = kernel.measure_instruction_sets(dense, repeats)
        figures["parallelism"] = kernel.measure_parallelism(dense, repeats)
        figures["highs"] = kernel.measure_against_highs(dense[::4], time_limit=20)
    record(f"inference-{name}", figures)


if __name__ == "__main__":
    typer.run(main)
