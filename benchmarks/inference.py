"""The kernel on a trained model's real graphs: its share of training, proofs, and its speed."""

from pathlib import Path

import numpy as np
import torch
import typer
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training.batchers import minibatch_by_words
from spacy_nsr.pipeline.windows import DocGraph
from torch.nn.utils.rnn import pad_sequence
from torchcrf import CRF

from spacy_nsr import crf
from spacy_nsr.corpus.examples import make_examples
from spacy_nsr.pipeline import objectives

from . import kernel
from .measuring import inputs, load, medians, record, seconds, timing


def kernel_share_of_training(nlp: Language, gold: list[Doc]) -> float:
    """Train for one pass. The kernel's time includes its Python face. This changes the model."""
    config = nlp.config.interpolate()
    examples = make_examples(nlp, gold, max_length=config["corpora"]["train"]["max_length"])
    batches = list(minibatch_by_words(examples, config["training"]["batcher"]["size"]))
    optimizer, dropout = nlp.create_optimizer(), config["training"]["dropout"]
    in_kernel: list[float] = []
    with (
        timing(objectives, "sample_rank_loss", in_kernel),
        timing(objectives, "chain_nll", in_kernel),
    ):
        total = seconds(lambda: [nlp.update(b, sgd=optimizer, drop=dropout) for b in batches])
    return sum(in_kernel) / total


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
    """With --tuning, also compare instruction sets, threads and HiGHS on these graphs."""
    torch.set_num_threads(1)
    nlp, gold = load(model, test)
    pipe, docs = nlp.get_pipe("nsr_ner"), inputs(nlp, gold)
    graphs = [pipe.factor_graph(doc) for doc in docs]
    proofs = [crf.map_decode(graph, max_sweeps=pipe.decoder.max_sweeps) for graph in graphs]
    figures = {
        "documents": len(graphs),
        "proved_optimal": sum(proof.optimal for proof in proofs),
        "tokens_per_second": decoding_speeds(docs, graphs, repeats),
        "kernel_share_of_training": kernel_share_of_training(nlp, gold),
    }
    if tuning:
        figures["instruction_sets"] = kernel.measure_instruction_sets(graphs[::10], repeats)
        figures["parallelism"] = kernel.measure_parallelism(graphs[::10], repeats)
        figures["highs"] = kernel.measure_against_highs(graphs[::40], time_limit=20)
    record(f"inference-{name}", figures)


if __name__ == "__main__":
    typer.run(main)
