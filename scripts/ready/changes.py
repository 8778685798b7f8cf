"""Changing a labelled passage at random, so that a model cannot lean on what it has seen."""

import random
import re

from .made import Names
from .passages import Passage

_PEOPLE = "PERSON", "PER"
_SWAPPED = "ORG", "GPE", "LOC", "FAC", "PRODUCT"
_MARKUP = [
    *((f"<{tag}>", f"</{tag}>") for tag in ("b", "i", "em", "strong", "span", "td", "li", "u")),
    *((mark, mark) for mark in ("**", "**", "*", "_", "__", "`", '"', "'")),
    ('<a href="/page/{n}">', "</a>"),
    ('<span class="{word}">', "</span>"),
    ("[", "](https://{word}.org/{word}/{n})"),
    ("[[", "]]"),
    ("[", "]"),
    ("(", ")"),
    ("\u2018", "\u2019"),
    ("\u201c", "\u201d"),
    ("", "[{n}]"),
    ("", "*"),
    ("", "&nbsp;"),
    ("", "\U0001f44d"),
]
_BLOCKS = [("<p>", "</p>"), ("<div>", "</div>"), ("<li>", "</li>"), ("", "<br>"), ("> ", "")]
_MARKED_NAMES, _MARKED_WORDS, _BROKEN_NAMES, _BROKEN_WORDS = 0.5, 0.04, 0.3, 0.05  # shares
_WORD = re.compile(r"[^\W\d]+")


def with_other_names(passage: Passage, names: Names) -> Passage:
    """Half of the names become others of their label, alike in all their mentions."""
    text, others, edits = passage.text, dict[str, str](), []

    def swap(start: int, end: int, choices: list[str]) -> None:
        old = text[start:end]
        new = random.choice(choices) if choices and random.random() < 0.5 else old
        edits.append((start, end, others.setdefault(old, new)))

    for start, end, label in passage.spans:
        if label in _PEOPLE:
            for word in _WORD.finditer(text, start, end):
                if word[0].istitle() and len(word[0]) > 1:
                    swap(*word.span(), names.lasts if word.end() == end else names.firsts)
        elif label in _SWAPPED and text[start].isupper():
            swap(start, end, names.by_label.get(label, []))
    return passage.edited(edits)


def with_lower_names(passage: Passage, names: Names) -> Passage:
    """In chat, a name often has no capital where the text around it has some."""
    spans = [span for span in passage.spans if span.label[:3] in ("PER", "ORG", "GPE", "LOC")]
    chosen = (span for span in spans if random.random() < 0.6)
    return passage.edited([(a, b, passage.text[a:b].lower()) for a, b, _ in chosen])


def with_word_as_surname(passage: Passage, names: Names) -> Passage:
    """Someone who is named in full gets a common word as a surname, often one of the text's."""
    text = passage.text
    people = [span for span in passage.spans if span.label in _PEOPLE]
    mentions = [text[start:end].split() for start, end, _ in people]
    surnames = [words[-1] for words in mentions if words[1:] and words[-1:] in mentions]
    if not surnames or not names.words:
        return passage
    openers = set(re.findall(r"\. (\w+)", text)) & {word.title() for word in names.words}
    is_own = openers and random.random() < 0.3
    old, new = random.choice(surnames), random.choice(sorted(openers) if is_own else names.words)
    ends = [end for start, end, _ in people if text[start:end].split()[-1] == old]
    return passage.edited([(end - len(old), end, new.title()) for end in ends])


def marked_up(passage: Passage, names: Names) -> Passage:
    """Plain words get markup too, or the markup would give the names away."""
    text, edits = passage.text, []
    ranges = [span[:2] for span in passage.spans if random.random() < _MARKED_NAMES]
    ranges += [span for span in _plain_words(passage) if random.random() < _MARKED_WORDS]
    for start, end in sorted(ranges):
        values = {"n": random.randint(1, 99), "word": random.choice(names.words or ["x"])}
        before, after = (mark.format(**values) for mark in random.choice(_MARKUP))
        edits += [(start, start, before), (end, end, after)]
    if random.random() < 0.5:
        before, after = random.choice(_BLOCKS)
        edits = [(0, 0, before), *edits, (len(text), len(text), after)]
    return passage.edited(edits)


def hyphenated(passage: Passage, names: Names) -> Passage:
    """Some words are broken over a line's end, as in text from a PDF file."""
    text = passage.text
    named = (word.span() for a, b, _ in passage.spans for word in _WORD.finditer(text, a, b))
    words = [word for word in named if random.random() < _BROKEN_NAMES]
    words += [word for word in _plain_words(passage) if random.random() < _BROKEN_WORDS]
    breaks = {random.randint(a + 3, b - 3): "-\n" for a, b in words if b - a > 6}
    breaks |= {b + 1: "\n" for _, b in words if re.match(r"-\w", text[b : b + 2])}
    return passage.edited([(at, at, mark) for at, mark in sorted(breaks.items())])


def _plain_words(passage: Passage) -> list[tuple[int, int]]:
    ends = [0, *(end for span in passage.spans for end in span[:2]), len(passage.text)]
    gaps = zip(ends[::2], ends[1::2], strict=True)
    return [word.span() for gap in gaps for word in _WORD.finditer(passage.text, *gap)]
