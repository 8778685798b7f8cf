"""Keeping the training data out of a saved pipeline.

spaCy saves every string that a Vocab has seen, and the config with its paths.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy, deepcopy
from typing import Any
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.util import is_package
from spacy.vocab import Vocab
from thinc.api import Config

_WORD_FORMS = ("orth_", "lower_", "norm_", "prefix_", "suffix_", "shape_")
_noted: WeakKeyDictionary[Language, set[str]] = WeakKeyDictionary()


def note_own_strings(nlp: Language) -> None:
    """Call this before any data is read: whatever strings come later are not saved."""
    if nlp not in _noted:
        _noted[nlp] = _own_strings(nlp)


def without_traces(nlp: Language) -> Language:
    """The same components, to be saved with no word of the data and no path to it."""
    strings = _noted.get(nlp) or _own_strings(nlp)
    clean = copy(nlp)
    clean.vocab = _vocab_like(nlp.vocab, strings | _label_strings(nlp))
    nlp.vocab.vectors.strings = nlp.vocab.strings
    clean.config = _without_paths(nlp.config)
    return clean


@contextmanager
def scratch_vocab(nlp: Language) -> Iterator[None]:
    """Make the pipeline's new Docs in another Vocab, so that its own never sees their words."""
    vocab, tokenizer = nlp.vocab, nlp.tokenizer
    _noted[nlp] = _own_strings(nlp)
    try:
        nlp.vocab = _vocab_like(vocab, vocab.strings)
        nlp.tokenizer = deepcopy(tokenizer, {id(vocab): nlp.vocab, id(nlp): nlp})
        nlp._link_components()  # It tells a recognizer which Vocab is its pipeline's.
        yield
    finally:
        vocab.vectors.strings = vocab.strings
        nlp.vocab, nlp.tokenizer = vocab, tokenizer
        nlp._link_components()
        del _noted[nlp]


def _vocab_like(vocab: Any, strings: Iterable[str]) -> Vocab:
    """It shares the table of vectors, to which the caller must give back its own strings."""
    like = Vocab(
        vocab.lex_attr_getters,
        lookups=vocab.lookups,
        writing_system=vocab.writing_system,
        get_noun_chunks=vocab.get_noun_chunks,
    )
    for string in strings:
        like.strings.add(string)
    vocab.vectors.strings = like.strings  # Or the next line would copy them all.
    like.vectors = vocab.vectors
    return like


def _own_strings(nlp: Language) -> set[str]:
    """All but the words of earlier Docs, unless those have a vector or came with the pipeline."""
    vocab = nlp.vocab
    words = {getattr(lexeme, form) for lexeme in vocab for form in _WORD_FORMS}
    rows = getattr(vocab.vectors, "key2row", {})
    words = {word for word in words if vocab.strings[word] not in rows}
    if nlp.path and (loaded := nlp.path / "vocab" / "strings.json").is_file():
        words.difference_update(json.loads(loaded.read_bytes()))
    return set(vocab.strings) - words


def _label_strings(nlp: Language) -> set[str]:
    def strings_in(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, Mapping | list | tuple):
            for item in value.items() if isinstance(value, Mapping) else value:
                yield from strings_in(item)

    label_data = [getattr(pipe, "label_data", None) for _, pipe in nlp.components]
    return set(strings_in([list(nlp.pipe_labels.values()), label_data]))


def _without_paths(config: Config) -> Config:
    """Variables, names of packages and any paths that loading reads all stay."""
    config = config.copy()
    needed = json.dumps([config["nlp"], config["components"]])
    paths = config.get("paths", {})
    places = [(paths, key) for key in paths if f"paths.{key}}}" not in needed]
    places += [(config.get("initialize", {}), key) for key in ("vectors", "init_tok2vec")]
    places += [(block, "path") for block in config.get("corpora", {}).values()]
    for block, key in places:
        value = block.get(key) if isinstance(block, dict) else None
        stays = isinstance(value, str) and (value.startswith("${") or _is_package(key, value))
        if value and not stays:
            block[key] = None
    return config


def _is_package(key: str, value: str) -> bool:
    return key == "vectors" and value.isidentifier() and is_package(value)
