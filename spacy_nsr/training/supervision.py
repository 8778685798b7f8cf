"""What a run learns from: gold labels, name lists and a teacher's labels, of which gold wins."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import filter_spans

from ..arrays import IOB_UNKNOWN
from ..corpus.docs import REJECTED_KEY, TokenSpan, set_gold_entities
from ..corpus.errors import printable
from ..evaluation.labels import LabelChoice
from .data import Data, check_labels, entity_labels, load_examples, split
from .material import Material, read_material
from .name_lists import ListMatcher, Names
from .plan import Plan
from .teacher import Teacher

# An empty span group, which a Doc's pieces inherit: all entities with gold's labels are marked.
_CHECKED = "nsr_checked"
_FEWEST_GOLD_DOCS = 10  # for a score of their own
_GOLD_SHARE, _MOST_REPEATS = 0.2, 5  # Gold among many guesses is repeated to weigh this much.


@dataclass
class Supervision:
    train: list[Example]
    dev: list[Example] | None
    is_all_gold: bool = True  # and complete
    is_dev_gold: bool = True
    gold_labels: set[str] = field(default_factory=set)
    # Those of which the data may leave entities unmarked. The words that might be are unknown.
    open_labels: set[str] = field(default_factory=set)
    unscored: set[str] = field(default_factory=set)  # Only guesses have these labels.
    _holds_out: bool = False

    @classmethod
    def read(
        cls,
        nlp: Language,
        train: Data,
        dev: Data | None,
        plan: Plan,
        choice: LabelChoice,
        teacher: Teacher | None,
        lists: list[tuple[str, Names]],
        partial: bool,
    ) -> "Supervision":
        options, dev_options = map(plan.read_options, ("train", "dev"))
        matcher = ListMatcher(nlp, lists)
        if teacher or lists:
            material = read_material(nlp, train, "train", options, choice)
        else:
            options = {"empty": "outside", **options} if partial else options
            material = Material(load_examples(nlp, train, "train", options, choice), [])
        own = cls([], None, gold_labels=set(entity_labels(material.gold)))
        if dev is not None and teacher:
            own.dev, own.is_dev_gold = teacher.development(nlp, dev, dev_options, own.gold_labels)
        elif dev is not None:
            own.dev = load_examples(nlp, dev, "dev", dev_options, choice)
        if teacher or lists or partial:
            own._combine(nlp, material, teacher, matcher, partial)
        else:
            own.train = material.gold
        given = own.dev if own.dev and own.is_dev_gold else []
        own.unscored = set(own.labels) - own.gold_labels - set(entity_labels(given))
        check_labels([*own.train, *(own.dev or ())], choice)
        return own

    @property
    def labels(self) -> list[str]:
        return sorted(entity_labels(self.train))

    @property
    def own_examples(self) -> list[Example]:
        """All that came as training data, whether or not it has been held out."""
        return self.train + (self.dev or []) * self._holds_out

    def hold_out(self, nlp: Language, began_in: int | None) -> None:
        """From the gold data alone, if there is enough of it."""
        self._holds_out = self.dev is None
        gold = [eg for eg in self.train if self.is_all_gold or _CHECKED in eg.reference.spans]
        others = [] if self.is_all_gold else [eg for eg in self.train if _CHECKED not in eg.y.spans]
        if self.dev is None and others and len(gold) < _FEWEST_GOLD_DOCS:
            self.is_dev_gold = False
        if self.dev is not None or not self.is_dev_gold:
            self.train, self.dev = split(nlp, self.train, self.dev, began_in)
        else:
            gold, self.dev = split(nlp, gold, None, began_in)
            self.train = others + gold

    def weighted(self) -> list[Example]:
        gold = [example for example in self.train if _CHECKED in example.reference.spans]
        share = sum(map(len, gold)) / sum(map(len, self.train))
        return self.train + gold * (min(int(_GOLD_SHARE / share), _MOST_REPEATS) - 1 if gold else 0)

    def open_in(self, doc: Doc) -> set[str]:
        return self.open_labels - self.gold_labels if _CHECKED in doc.spans else self.open_labels

    def _combine(
        self,
        nlp: Language,
        material: Material,
        teacher: Teacher | None,
        matcher: ListMatcher,
        partial: bool,
    ) -> None:
        self.is_all_gold = False
        guessed = teacher.label(nlp, material) if teacher else {}
        taught = {ent.label_ for doc in guessed.values() for ent in doc.ents}
        self.open_labels = (self.gold_labels | set(matcher.labels)) - taught
        for _, text in material.texts:
            doc = guessed[text].copy() if teacher else nlp.tokenizer(text)
            self._annotate(doc, [], [*matcher(doc), *doc.ents])
            self.train.append(Example(doc, doc))
        for example in material.gold:
            doc = example.reference.copy()
            theirs = guessed[doc.text].ents if doc.text in guessed else ()
            moved = (doc.char_span(ent.start_char, ent.end_char, ent.label_) for ent in theirs)
            guesses = [*matcher(doc), *(span for span in moved if span is not None)]
            if not partial and REJECTED_KEY not in doc.spans:
                doc.spans[_CHECKED] = []
                guesses = [span for span in guesses if span.label_ not in self.gold_labels]
            self._annotate(doc, doc.ents, guesses)
            self.train.append(Example(example.predicted, doc))
        is_checked = all(_CHECKED in example.reference.spans for example in self.train)
        if is_checked and (idle := sorted(self.gold_labels.intersection(matcher.labels))):
            raise ValueError(
                f"The list for {printable(idle[0])} would have no effect, since every document has "
                "gold labels, which win. Add raw texts, or --partial if the labels leave some out."
            )
        matcher.report()
        if not any(self.open_in(example.reference) for example in self.train):
            self.open_labels = set()

    def _annotate(self, doc: Doc, gold: Iterable[Span], guesses: list[Span]) -> None:
        is_unknown = doc.to_array("ENT_IOB") == IOB_UNKNOWN
        unknown = range(len(doc)) if self.open_in(doc) else is_unknown.nonzero()[0].tolist()
        set_gold_entities(doc, with_guesses(doc, gold, guesses), unknown)


def with_guesses(doc: Doc, gold: Iterable[Span], guesses: Iterable[Span]) -> list[TokenSpan]:
    """The gold spans, and the guesses that touch none. Of two, the longer wins, or the first."""
    gold = list(gold)
    taken = {i for span in gold for i in range(span.start, span.end)}
    rejected = {(span.start, span.end, span.label) for span in doc.spans.get(REJECTED_KEY, ())}
    free = [
        span
        for span in guesses
        if taken.isdisjoint(range(span.start, span.end))
        and (span.start, span.end, span.label) not in rejected
    ]
    return [TokenSpan(span.start, span.end, span.label_) for span in gold + filter_spans(free)]
