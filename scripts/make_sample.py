"""Write the synthetic sample corpus: python -m scripts.make_sample assets/sample

Every name is made of random syllables, so its spelling says nothing about its label, and no name
occurs in two documents. A name is introduced by a sentence that makes its label clear. Most names
also occur in sentences that fit any label, where only a link to the clear mention can settle it.
"""

import argparse
import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path

SEED = 2020
DOCUMENTS = {"train": 200, "dev": 40, "test": 40}

Sentence = list[tuple[str, str]]  # (token, IOB2 tag)

# "@" stands for the name, "a|b" for one of several words.
CLEAR = {
    "PER": [
        "Mr|Ms|Dr @ said|explained|admitted that the plan was ready|late|costly .",
        "The prize went to @ , a young|retired teacher|nurse|painter .",
        "@ told reporters that she|he would resign|appeal|return .",
        '" I am delighted|sorry|tired , " said @ .',
        "Her brother|sister|father @ was born in 1961|1974|1988 .",
        "The coach|judge|mayor , @ , smiled and shook hands .",
    ],
    "ORG": [
        "Shares in @ rose|fell by two|five|nine percent .",
        "@ reported a profit|loss for the quarter|year .",
        "The firm|bank|insurer @ will hire|dismiss 40|200|900 workers .",
        "A rival agreed|offered to buy @ for cash .",
        "She works as an engineer|accountant at @ .",
        "The board of @ approved|rejected the merger .",
    ],
    "LOC": [
        "Heavy rain|snow closed the roads to @ on Monday|Tuesday|Friday .",
        "The town|village|port of @ has 900|4,000|60,000 inhabitants .",
        "@ lies on the northern|southern|western coast .",
        "The train|ferry|bus arrived in @ at noon|dusk .",
        "They live in a small|quiet|large house near @ .",
        "The river flows through @ and into the sea .",
    ],
}
AMBIGUOUS = [
    "@ was in the news again on Monday|Thursday|Sunday .",
    "Few|Many people had heard of @ before last week|month|year .",
    "The report|article|letter mentions @ twice|briefly .",
    "Nobody knows what will happen to @ next .",
    "A new book|film about @ comes out in spring|autumn .",
    "@ has changed a great deal since then .",
    "Opinions on @ remain divided .",
    "There were more questions about @ today|yesterday .",
]
FILLERS = [
    "No further details were given|available .",
    "The meeting|hearing|vote was put off until Wednesday|Saturday .",
    "It is too early to tell .",
    "Prices|Costs|Rents have doubled in ten years .",
]

# A clear mention may be longer than the bare name.
LONG_FORMS = {
    "PER": "Anna|David|Maria|Omar|Lena|Peter @",
    "ORG": "@ Group|Holdings|Systems|Bank",
    "LOC": "@ Bay|Valley|Heights",
}

SYLLABLES = [
    "Bal|Cor|Dav|El|Fen|Gar|Hol|Jas|Kel|Lor|Mar|Nor|Ost|Pel|Ros|Sal|Tor|Ul|Ven|Wil",
    "|a|e|i|o|an|en|er|is",
    "by|dal|don|ford|gan|ley|mont|ra|sen|ta|ton|vik",
]


def choose_words(template: str, rng: random.Random) -> list[str]:
    return [rng.choice(slot.split("|")) for slot in template.split()]


def make_sentence(template: str, mention: Sentence, rng: random.Random) -> Sentence:
    sentence: Sentence = []
    for word in choose_words(template, rng):
        sentence += mention if word == "@" else [(word, "O")]
    return sentence


def make_mention(form: str, name: str, label: str, rng: random.Random) -> Sentence:
    words = [name if word == "@" else word for word in choose_words(form, rng)]
    return [(word, f"{'I' if i else 'B'}-{label}") for i, word in enumerate(words)]


def make_document(names: Iterator[str], rng: random.Random) -> list[Sentence]:
    sentences = [make_sentence(rng.choice(FILLERS), [], rng) for _ in range(rng.randint(0, 2))]
    for _ in range(rng.randint(3, 5)):
        name, label = next(names), rng.choice(list(CLEAR))
        form = LONG_FORMS[label] if rng.random() < 0.3 else "@"
        mention = make_mention(form, name, label, rng)
        sentences.append(make_sentence(rng.choice(CLEAR[label]), mention, rng))
        for template in rng.sample(AMBIGUOUS, rng.choice([0, 1, 1, 2, 3])):
            sentences.append(make_sentence(template, [(name, f"B-{label}")], rng))
    # Shuffled, so that the neighbouring sentences give nothing away either.
    rng.shuffle(sentences)
    return sentences


def write_sample(folder: Path) -> None:
    rng = random.Random(SEED)
    names = sorted({"".join(parts) for parts in product(*(s.split("|") for s in SYLLABLES))})
    rng.shuffle(names)
    unused_names = iter(names)
    folder.mkdir(parents=True, exist_ok=True)
    for split, n_documents in DOCUMENTS.items():
        with (folder / f"{split}.conll").open("w", encoding="utf8", newline="\n") as file:
            for _ in range(n_documents):
                for sentence in [[("-DOCSTART-", "O")], *make_document(unused_names, rng)]:
                    file.writelines(f"{word} {tag}\n" for word, tag in sentence)
                    file.write("\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write the synthetic sample corpus.")
    parser.add_argument("folder", type=Path, help="where to put train, dev and test.conll")
    write_sample(parser.parse_args().folder)
