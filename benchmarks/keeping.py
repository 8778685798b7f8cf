"""Adding CrossNER's `algorithm` to en_nsr with --keep all, for docs/few-labels.md."""

import spacy
import typer

import spacy_nsr
from spacy_nsr.evaluation import evaluate

from .few_labels import documents, new_folder, write
from .measuring import record, run_command

LABEL = "algorithm"


def main(seed: int = 0) -> None:
    folder = new_folder(name := f"keeping-{seed}")
    train = write(documents("ai", "train"), folder / "train.spacy")
    flags = "--labels", LABEL, "--keep", "all", "--system.seed", seed
    run_command("train", train, *flags, "--output", folder)
    nlp = spacy.load(folder / "model-best")
    news = list(spacy_nsr.load("en_nsr").pipe(doc.text for doc in documents("en", "test")))
    every_label = [LABEL, *nlp.get_pipe("nsr_kept").labels]
    agreement = evaluate(nlp, news, raw_text=True, labels=every_label).overall.f1
    own = evaluate(nlp, documents("ai", "test"), labels=[LABEL]).overall.f1
    record(name, {"agreement_on_news": agreement, "f1": own})


if __name__ == "__main__":
    typer.run(main)
