"""Any supported file or folder as entries, and as gold Docs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.lang.xx import MultiLanguage
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .alignment import Aligner
from .containers.workbook import is_workbook, read_sheets
from .entry import Entry
from .errors import CorpusError, Notices, notice, refuse
from .files import find_files
from .formats import UNLABELLED, choose_form
from .formats.brat import without_companions
from .input import Input
from .options import ReadOptions
from .source import Source, display_name
from .summary import Totals, log_readings


def read_docs(path: str | Path, nlp: Language, **options: Any) -> Iterator[Doc]:
    """Read gold Docs from a file in any supported form, or from a folder of them.

    The Docs belong to `nlp.vocab`, and `nlp.tokenizer` splits texts that come without tokens.
    `options` are the fields of `ReadOptions`. What was inferred is logged at the level INFO.
    """
    return _read(Path(path), nlp, ReadOptions(**options))


def read_conll(path: str | Path, vocab: Vocab | None = None, **options: Any) -> Iterator[Doc]:
    """Read a column file, or a folder of them, as Docs with gold tokens, sentences and entities.

    path: The file, which may be gzipped, or the folder.
    vocab: The vocabulary of the Docs, such as `nlp.vocab`. By default a new one.
    options: Overrides for what is otherwise inferred, such as `encoding="cp1250"`,
        `tag_column=-1` or `split_every=10`: the flags of `spacy-nsr convert`.

    Each token is followed by a space, and one whose tag is unknown has `ent_iob == 0`. Input that
    is broken or ambiguous raises a `ValueError` that names the file and the line.
    """
    if vocab is not None and not isinstance(vocab, Vocab):
        raise TypeError(f"vocab must be a Vocab, such as nlp.vocab, not {type(vocab).__name__}.")
    settings = replace(ReadOptions(**options), input_format="columns")
    return _read(Path(path), MultiLanguage().vocab if vocab is None else vocab, settings)


def read_entries(
    name: str,
    paths: Sequence[Path],
    vocab: Vocab,
    options: ReadOptions,
    notices: Notices,
    *,
    gold: bool,
    on_error: Callable[[CorpusError], None] = refuse,
) -> Iterator[Entry]:
    """The documents of the files, in order. `on_error` gets each bad record or unreadable file."""
    readings, alone = Counter[str](), len(paths) == 1
    for path in paths if alone else without_companions(list(paths), gold):
        try:
            with Source(path, options.encoding) as source:
                for part, settings in _parts(source, options):
                    file = Input(part, settings, vocab, gold, alone, notices, on_error)
                    yield from _read_file(file)
                    readings[file.reading] += 1
        except CorpusError as error:
            if alone:
                raise
            on_error(error)
            notice(f"{path}: the document with that fault and all after it are left out.")
    log_readings(name, readings)


def may_hold_labels(path: Path, vocab: Vocab, options: ReadOptions) -> bool:
    """False for raw text and for tables of texts."""
    if options.input_format:
        return options.input_format not in UNLABELLED
    with Source(path, options.encoding) as source:
        files = (Input(*part, vocab, gold=False) for part in _parts(source, options))
        return any(choose_form(file).input_format not in UNLABELLED for file in files)


def _parts(source: Source, options: ReadOptions) -> list[tuple[Source, ReadOptions]]:
    """The file itself, or the sheets of a workbook."""
    if options.input_format not in (None, "columns", "table") or not is_workbook(source):
        return [(source, options)]
    return [(sheet, replace(options, separator="\t", quotes=True)) for sheet in read_sheets(source)]


def _read_file(file: Input) -> Iterator[Entry]:
    form, name, options = choose_form(file), file.source.name, file.options
    if (options.split_at_blank_lines or options.split_every) and not form.can_be_cut:
        notice(f"{name}: only column files are cut, so its documents stay as they are.")
    is_empty = True
    for entry in form.read(file):
        is_empty = False
        yield entry
    if is_empty and file.gold and not file.alone:
        notice(f"{name}: the file holds no documents.")


def _read(path: Path, nlp: Language | Vocab, options: ReadOptions) -> Iterator[Doc]:
    name, notices, totals = display_name(path), Notices(), Totals()
    aligner = Aligner(nlp, options, notices)
    for entry in read_entries(name, find_files(path), aligner.vocab, options, notices, gold=True):
        yield totals.add(aligner.make_doc(entry))
    aligner.finish()
    notices.give()
    if not totals.documents:
        raise CorpusError(f"{name}:1: found no documents. Check that this is the right file.")
    totals.report(name)
