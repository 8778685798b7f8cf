"""F1 when the input is not as the corpus has it: raw text, another case, layout or division."""

import random
from pathlib import Path

import spacy
import typer
from spacy.language import Language
from spacy.tokens import Doc

from spacy_nsr.corpus import read_docs
from spacy_nsr.corpus.copies import recased, wrapped
from spacy_nsr.evaluation import evaluate

from .measuring import load, record

CASES = {"lower": str.lower, "upper": str.upper, "title": str.title}
SEPARATORS = {"LF": "\n", "CRLF": "\r\n", "tabs": "\t"}
LINE_WIDTH = 40


def listed_names(nlp: Language, gold: list[Doc], label: str) -> dict[str, int]:
    """How many of 100 full names are found, with their label, when they make up a list."""
    names = {ent.text for doc in gold for ent in doc.ents if ent.label_ == label and len(ent) > 1}
    chosen = random.Random(0).sample(sorted(names), 100)
    return {
        kind: sum(e.label_ == label and e.text in chosen for e in nlp(separator.join(chosen)).ents)
        for kind, separator in SEPARATORS.items()
    }


def broken_names(nlp: Language, gold: list[Doc]) -> dict[str, int]:
    """Of the entities that wrapping breaks, how many are found whole, and how many unbroken."""

    def are_found(doc: Doc) -> list[bool]:
        found = {(e.start_char, e.end_char, e.label_) for e in nlp(doc.text).ents}
        return [(e.start_char, e.end_char, e.label_) in found for e in doc.ents]

    pairs = []
    for doc in gold:
        copy = wrapped(doc, LINE_WIDTH)
        rows = zip(copy.ents, are_found(copy), are_found(doc), strict=True)
        pairs += [pair for ent, *pair in rows if "\n" in ent.text]
    whole, unbroken = map(sum, zip(*pairs, strict=True))
    return {"entities": len(pairs), "found_wrapped": whole, "found_unwrapped": unbroken}


def main(
    name: str, model: Path, test: Path, parser: str = "en_core_web_sm", people: str = "PER"
) -> None:
    nlp, gold = load(model, test)
    inputs = {
        "gold_tokens": gold,
        **{case: [recased(doc, recase) for doc in gold] for case, recase in CASES.items()},
        "sentences": [sentence.as_doc() for doc in gold for sentence in doc.sents],
        "joined": [Doc.from_docs(gold, exclude=["user_data"])],
    }
    f1 = {kind: evaluate(nlp, docs).overall.f1 for kind, docs in inputs.items()}
    for kind, docs in ("raw_text", gold), ("wrapped", [wrapped(doc, LINE_WIDTH) for doc in gold]):
        f1[kind] = evaluate(nlp, docs, raw_text=True).overall.f1
    figures = {"listed": listed_names(nlp, gold, people), "broken": broken_names(nlp, gold)}
    # The parser's pipeline has no vectors of its own, so it can share our vocabulary.
    behind = spacy.load(parser, vocab=nlp.vocab, exclude=["vocab", "ner"])
    for component in nlp.pipe_names:
        behind.add_pipe(component, source=nlp)
    f1["behind_parser"] = evaluate(behind, read_docs(test, behind), raw_text=True).overall.f1
    record(f"robustness-{name}", {"f1": f1, **figures})


if __name__ == "__main__":
    typer.run(main)
