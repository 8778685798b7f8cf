"""Save a tiny pipeline and its output for the tests: python -m scripts.make_saved_pipeline

Run it once for each format version. Every later version must load the result to the same output.
"""

import json
from pathlib import Path

import spacy
from spacy.tokenizer import Tokenizer

import spacy_nsr
from spacy_nsr.pipeline.storage import FORMAT_VERSION

SAMPLE = Path("assets/sample")
ENCODER = {"width": 28, "char_filters": 8, "word_width": 8, "topic_width": 4, "max_words": 200}
MODEL = {"unary_width": 16, "transition_width": 4, "skip_width": 8, "tok2vec": ENCODER}
TRAINING = {"training.max_steps": 500, "training.optimizer.learn_rate.initial_rate": 0.02}


def save_pipeline(folder: Path) -> None:
    # No rules and no special cases, so that the saved tokenizer is small too.
    nlp = spacy.blank("en")
    nlp.tokenizer = Tokenizer(nlp.vocab)
    nlp.add_pipe("nsr_ner", config={"model": MODEL})
    spacy_nsr.fit(nlp, SAMPLE / "train.conll", SAMPLE / "dev.conll", overrides=TRAINING)
    folder.mkdir(parents=True)  # Fails if this version has one already.
    nlp.to_disk(folder)
    texts = [doc.text for doc in spacy_nsr.read_conll(SAMPLE / "test.conll", nlp.vocab)][:3]
    output = {
        doc.text: [[e.start_char, e.end_char, e.label_, e._.nsr_confidence] for e in doc.ents]
        for doc in nlp.pipe(texts)
    }
    folder.with_suffix(".json").write_text(json.dumps(output) + "\n", encoding="utf8")


if __name__ == "__main__":
    save_pipeline(Path(f"tests/saved/format-{FORMAT_VERSION}"))
