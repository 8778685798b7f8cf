"""F1 when the input is not as the corpus has it: raw text, other sentences, other Docs."""

from pathlib import Path

import spacy
import torch
import typer
from spacy.tokens import Doc

from spacy_nsr.corpus import read_docs
from spacy_nsr.evaluation import evaluate

from .measuring import inputs, load, medians, record, seconds


def main(name: str, model: Path, test: Path, parser: str = "en_core_web_sm") -> None:
    torch.set_num_threads(1)
    nlp, gold = load(model, test)
    joined = [Doc.from_docs(gold, exclude=["user_data"])]
    f1 = {
        "gold_tokens": evaluate(nlp, gold).overall.f1,
        "raw_text": evaluate(nlp, gold, raw_text=True).overall.f1,
        "sentences": evaluate(nlp, [s.as_doc() for doc in gold for s in doc.sents]).overall.f1,
        "joined": evaluate(nlp, joined).overall.f1,
    }

    def tagging(docs: list[Doc]) -> float:
        unlabelled = inputs(nlp, docs)
        return seconds(lambda: list(nlp.pipe(unlabelled)))

    times = medians({"apart": lambda: tagging(gold), "joined": lambda: tagging(joined)}, 5)
    # The parser's pipeline has no vectors of its own, so it can share our vocabulary.
    behind = spacy.load(parser, vocab=nlp.vocab, exclude=["vocab", "ner"])
    for component in nlp.pipe_names:
        behind.add_pipe(component, source=nlp)
    f1["behind_parser"] = evaluate(behind, read_docs(test, behind), raw_text=True).overall.f1
    record(f"robustness-{name}", {"f1": f1, "seconds": times})


if __name__ == "__main__":
    typer.run(main)
