"""Choosing what fits on the report's page, and filling in its template."""

import base64
import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from importlib.resources import files
from itertools import chain

import jinja2
from spacy.language import Language
from spacy.tokens import Doc

from ...corpus import place_of
from ...corpus.errors import printable
from ...corpus.examples import pipeline_input
from ...pipeline import entity_keys, recognizers, set_alias_ids
from ...pipeline.span_groups import as_entities
from ..analysis import Evaluation
from ..mentions import has_entity_annotation, marked_sentence_starts
from ..predictions import Prediction, predict, scored_key
from .colours import Colours
from .document import Section, render_document
from .marks import extra_marks, find_marks
from .trace import run_traced

DEFAULT_MAX_TOKENS = 50_000
# Skip-table cells allowed for each token of `max_tokens`: about 4 MB at the default.
TABLE_CELLS_PER_TOKEN = 20


def render_report(
    nlp: Language,
    docs: Iterable[Doc],
    *,
    title: str,
    raw_text: bool = False,
    max_tokens: int = DEFAULT_MAX_TOKENS,
) -> str:
    """Label `docs` and return the page. Entities on them are gold.

    The first `max_tokens` tokens are shown, and the page says what was left out. Scores cover
    all documents.
    """
    sizes: list[int] = []
    stream = _measured(docs, sizes)
    head = list(_first_tokens(stream, max_tokens))
    if not head:
        raise ValueError("The input has no documents, so there is nothing to report.")
    has_gold = any(has_entity_annotation(doc) for doc in head)
    shown = [*head[:-1], _excerpt(head[-1], max_tokens - sum(sizes[:-1]))]

    evaluation = Evaluation(predict(nlp, chain(head, stream), raw_text)) if has_gold else None
    scored = evaluation.per_type if evaluation else None
    body = _Body(nlp, shown, scored, raw_text, max_tokens * TABLE_CELLS_PER_TOKEN)
    n_unshown_gold = sum(has_entity_annotation(doc) for doc in stream)

    script = _asset("report.js")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_asset("report.html")).render(
        title=printable(title),
        direction=nlp.vocab.writing_system.get("direction", "ltr"),
        body=body,
        sources=[printable(place_of(doc) or "") for doc in head],
        evaluation=evaluation,
        n_docs=len(sizes),
        n_tokens=sum(sizes),
        n_shown_tokens=sum(len(doc) for doc in shown),
        last_is_cut=shown[-1] is not head[-1],
        n_unshown_gold=n_unshown_gold,
        data={"tags": body.tags, "documents": [section.data for section in body.sections]},
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


class _Body:
    """The shown documents, labelled and rendered one at a time to keep few tables in memory."""

    def __init__(
        self,
        nlp: Language,
        docs: list[Doc],
        scored: Collection[str] | None,
        raw_text: bool,
        max_cells: int,
    ):
        key = scored_key(nlp, docs)
        # The last has the last word.
        *_, recognizer = None, *(pipe for pipe in recognizers(nlp) if pipe.spans_key == key)
        self.tags = list(recognizer.tags) if recognizer else []
        self.sections: list[Section] = []
        self.colours = Colours()
        self.kinds: Counter[str] = Counter()

        tables_left = max_cells // max(len(self.tags), 1) ** 2
        tokens_left = sum(len(doc) for doc in docs)
        for doc in docs:
            predicted, trace = run_traced(nlp, recognizer, pipeline_input(nlp, doc, raw_text))
            main = set_alias_ids(as_entities(predicted, key) if key else predicted)
            marks = find_marks(Prediction(doc, main), trace, scored)
            for other in entity_keys(nlp):
                marks += extra_marks(predicted, other) if other != key else []
            self.kinds.update(kind for mark in marks for kind in mark.kinds)
            # Each document gets its share of the tables, and what earlier ones did not need.
            share = round(tables_left * len(doc) / max(tokens_left, 1))
            section = render_document(doc.text, marks, trace, self.colours, share)
            self.sections.append(section)
            tables_left -= section.n_tables
            tokens_left -= len(doc)


def _measured(docs: Iterable[Doc], sizes: list[int]) -> Iterator[Doc]:
    for doc in docs:
        sizes.append(len(doc))
        yield doc


def _first_tokens(docs: Iterator[Doc], n_tokens: int) -> Iterator[Doc]:
    """Documents up to the one that holds the `n_tokens`th token."""
    for doc in docs:
        yield doc
        n_tokens -= len(doc)
        if n_tokens <= 0:
            return


def _excerpt(doc: Doc, max_tokens: int) -> Doc:
    """The Doc's first whole sentences, or failing that its first tokens. No entity is cut."""
    if len(doc) <= max_tokens:
        return doc
    end = (
        max(start for start in marked_sentence_starts(doc) or [0] if start <= max_tokens)
        or max_tokens
    )
    while end < len(doc) and doc[end].ent_iob_ == "I":
        end += 1
    return doc[:end].as_doc()


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
