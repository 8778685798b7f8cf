"""Text that is made, not found: it costs no teacher's time, and its labels are right."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from spacy_nsr.corpus import CharSpan

from .passages import Passage, joined

_GRAMMAR = [Path(__file__).with_name(name) for name in ("names.txt", "forms.txt")]
_ESCAPES = {"n": "\n", "t": "\t", "b": "|", "(": "{", ")": "}", "s": " ", "e": "", ";": ";"}
_SLOT = re.compile(r"(\w+)(?:([=~])(\d))?(?::([A-Z_]+))?")
_FULL_NAME = re.compile(r"([^\W\d]{2,}) ([^\W\d]{2,})")
_ONE_LINE = re.compile(r"[^\n{}\\]+")  # with nothing that the grammar would read
_COMMON_WORDS = 3000


class Names:
    """What some labelled text holds: its names by label, and its common words."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        counts, words = defaultdict[str, Counter[str]](Counter), Counter[str]()
        for text, spans, _ in passages:
            words.update(text[:600].split())
            for start, end, label in spans:
                if text[start].isupper() and _ONE_LINE.fullmatch(name := text[start:end]):
                    counts[label][name] += 1
        self.counts = counts
        self.by_label = {label: list(names) for label, names in counts.items()}
        people = [*counts.get("PERSON", ()), *counts.get("PER", ())]
        full = [found.groups() for name in people if (found := _FULL_NAME.fullmatch(name))]
        self.firsts = [first for first, last in full if first.istitle() and last.istitle()]
        self.lasts = sorted({last for _, last in full if last.istitle()})
        common = (word for word, _ in words.most_common(_COMMON_WORDS))
        self.words = [word for word in common if word.isalpha() and word.islower() and word[2:]]

    def familiar(self, label: str) -> list[str]:
        return [name for name, count in self.counts[label].items() if count > 2]


class Writer:
    """It writes by the grammar in forms.txt."""

    def __init__(self, names: Names) -> None:
        self._slots = _read_grammar() | {
            "any_first": names.firsts,
            "any_last": names.lasts,
            "any_org": names.familiar("ORG"),
            "any_place": names.familiar("GPE"),
            "word": names.words,
            "Word": [word.title() for word in names.words],
        }

    def write(self) -> Passage:
        return self._expand("{text}", {})

    def _expand(self, form: str, chosen: dict[str, str]) -> Passage:
        parts = [
            self._fill(part, chosen) if is_slot else Passage(_unescaped(part), [])
            for part, is_slot in _parts(form)
        ]
        return joined(parts)

    def _fill(self, slot: str, chosen: dict[str, str]) -> Passage:
        if len(choices := _choices(slot)) > 1:
            return self._expand(random.choice(choices), chosen)
        if "#" in slot:
            return Passage(re.sub("#", lambda _: random.choice("0123456789"), slot), [])
        name, kept, number, label = _SLOT.fullmatch(slot).groups()  # type: ignore[union-attr]
        form = random.choice(self._slots[name])
        if kept == "=":
            form = self._expand(form, chosen).text
        filled = self._expand(chosen.setdefault(name + number, form) if kept else form, chosen)
        return Passage(filled.text, [CharSpan(0, len(filled.text), label)]) if label else filled


def _read_grammar() -> dict[str, list[str]]:
    slots: dict[str, list[str]] = {}
    for line in (line for path in _GRAMMAR for line in path.read_text("utf-8").splitlines()):
        if re.fullmatch(r"\[\w+\]", line):
            choices = slots[line[1:-1]] = []
        elif line and not line.startswith("# "):
            choices += line.split(" ; ")
    return slots


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), text)


def _depths(form: str) -> Iterator[tuple[int, str, int]]:
    """Each character, with how many braces are open around it."""
    depth = 0
    for i, char in enumerate(form):
        depth -= char == "}"
        yield i, char, depth
        depth += char == "{"


@cache
def _parts(form: str) -> list[tuple[str, bool]]:
    """Texts and slots in turn."""
    cuts = [-1, *(i for i, char, depth in _depths(form) if char in "{}" and not depth), len(form)]
    return [(form[cuts[k] + 1 : cuts[k + 1]], bool(k % 2)) for k in range(len(cuts) - 1)]


@cache
def _choices(slot: str) -> list[str]:
    cuts = [-1, *(i for i, char, depth in _depths(slot) if char == "|" and not depth), len(slot)]
    return [slot[cuts[k] + 1 : cuts[k + 1]] for k in range(len(cuts) - 1)]
