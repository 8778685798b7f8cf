"""Small Docs and pipelines whose right scores can be worked out by hand."""

import random

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import biluo_tags_to_spans, iob_to_biluo

VOCAB = spacy.blank("en").vocab


def tagged(text):
    """`Ann/B-PER sang | x/?`: a bar ends a sentence, `?` is unknown, and `~` is a space."""
    words, tags, starts = [], [], []
    for sentence in text.split(" | "):
        for i, item in enumerate(sentence.split()):
            word, _, tag = item.partition("/")
            words.append(word.replace("~", " "))
            tags.append({"": "O", "?": None}.get(tag, tag and tag.replace("~", " ")))
            starts.append(i == 0)
    return Doc(VOCAB, words=words, ents=tags, sent_starts=starts)


def ruler(**labels_by_text):
    nlp = spacy.blank("en")
    patterns = [{"label": label, "pattern": text} for text, label in labels_by_text.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


@Language.component("test_read_tags_off_words")
def read_tags_off_words(doc):
    doc.ents = [
        Span(doc, span.start, span.end, span.label_)
        for span in biluo_tags_to_spans(doc, iob_to_biluo([token.text for token in doc]))
    ]
    return doc


def echo():
    """A pipeline whose predicted IOB2 tags are the words themselves."""
    nlp = spacy.blank("en")
    nlp.add_pipe("test_read_tags_off_words")
    return nlp


def random_tags(rng, length):
    tags = []
    for _ in range(length):
        if tags and tags[-1] != "O" and rng.random() < 0.3:
            tags.append("I-" + tags[-1][2:])
        else:
            tags.append(rng.choice(["O", "O", "B-PER", "B-LOC", "B-WORK-OF-ART"]))
    return tags


def random_corpus(seed):
    """Gold tags, predicted tags, and gold Docs on which `echo()` makes those predictions."""
    rng = random.Random(seed)
    gold = [random_tags(rng, rng.randint(1, 12)) for _ in range(60)]
    predicted = [tags if rng.random() < 0.3 else random_tags(rng, len(tags)) for tags in gold]
    docs = [Doc(VOCAB, words=p, ents=g) for g, p in zip(gold, predicted, strict=True)]
    return gold, predicted, docs
