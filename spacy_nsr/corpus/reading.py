"""Any supported file or folder as entries, and as gold Docs."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from spacy.lang.xx import MultiLanguage
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .alignment import Aligner
from .containers.workbook import read_sheets
from .entry import Entry
from .errors import CorpusError, Notices, notice, refuse
from .files import data_files, find_files
from .formats import CAN_BE_CUT, UNLABELLED, choose_form
from .formats.brat import without_companions
from .formats.webanno import annotators_files
from .input import Folder, Input
from .merging import merge_passes
from .options import ReadOptions
from .source import File, Source, display_name
from .summary import Totals, log_readings

_OFFICE_PARTS = {"xl/workbook.xml", "word/document.xml", "[Content_Types].xml", "mimetype"}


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

    Each token is followed by a space, except in scripts that have none. One whose tag is unknown
    has `ent_iob == 0`. Input that is broken or ambiguous raises a `ValueError` that names the
    file and the line.
    """
    if vocab is not None and not isinstance(vocab, Vocab):
        raise TypeError(f"vocab must be a Vocab, such as nlp.vocab, not {type(vocab).__name__}.")
    settings = replace(ReadOptions(**options), input_format="columns")
    return _read(Path(path), MultiLanguage().vocab if vocab is None else vocab, settings)


def read_entries(
    name: str,
    paths: Sequence[Path],
    nlp: Language | Vocab,
    options: ReadOptions,
    notices: Notices,
    *,
    gold: bool,
    on_error: Callable[[CorpusError], None] = refuse,
) -> Iterator[Entry]:
    """The documents of the files, in order. `on_error` gets each bad record or unreadable file.

    `nlp` is the pipeline that will tokenise them, or only a vocabulary if that is not known.
    """
    readings, vocab = Counter[str](), nlp if isinstance(nlp, Vocab) else nlp.vocab

    def read(paths: Sequence[File]) -> Iterator[Entry]:
        folder = Folder(annotators_files(without_companions(paths, gold), gold))
        for path in folder.files:
            skipping = _skipping(display_name(path), on_error if len(paths) > 1 else refuse)
            with skipping, Source(path, options.encoding) as source:
                if members := _archived(source):
                    yield from read(members)
                    continue
                parts = _parts(source, options, gold)
                for part, settings in parts:
                    file = Input(part, settings, vocab, gold, folder, notices, on_error)
                    with _skipping(part.name, on_error if len(parts) > 1 else refuse):
                        yield from _read_file(file, nlp)
                        readings[file.reading] += 1

    yield from read(paths)
    log_readings(name, readings)


def may_hold_labels(path: File, vocab: Vocab, options: ReadOptions) -> bool:
    """False for raw text and for tables of texts."""
    if options.input_format:
        return options.input_format not in UNLABELLED
    with Source(path, options.encoding) as source:
        if members := _archived(source):
            return any(may_hold_labels(member, vocab, options) for member in members)
        files = (Input(*part, vocab, gold=False) for part in _parts(source, options, False))
        return any(choose_form(file)[0] not in UNLABELLED for file in files)


@contextmanager
def _skipping(name: str, on_error: Callable[[CorpusError], None]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        on_error(CorpusError(f"{name}: {error.strerror or error}. Mend it, or move it away."))
    except CorpusError as error:
        on_error(error)
        notice(f"{name}: the document with that fault and all after it are left out.")


def _archived(source: Source) -> Sequence[File]:
    """The files of a ZIP archive, unless it is an Office file or lies in an archive itself."""
    if not isinstance(source.path, Path) or not _OFFICE_PARTS.isdisjoint(source.members):
        return []
    return data_files(source.name, source.members.values()) if source.members else []


def _parts(source: Source, options: ReadOptions, gold: bool) -> list[tuple[Source, ReadOptions]]:
    """The file itself, or the sheets of a workbook."""
    if options.input_format in (None, "columns", "table") and "xl/workbook.xml" in source.members:
        settings = replace(options, separator="\t", quotes=True)
        return [(sheet, settings) for sheet in read_sheets(source, gold)]
    return [(source, options)]


def _read_file(file: Input, nlp: Language | Vocab) -> Iterator[Entry]:
    (_, form), name, options = choose_form(file), file.source.name, file.options
    if (options.split_at_blank_lines or options.split_every) and form not in CAN_BE_CUT:
        notice(f"{name}: only column files are cut, so its documents stay as they are.")
    entry = None
    for entry in form.read(file):
        try:
            entry.check_text(nlp)
        except CorpusError as error:
            file.on_error(error)
        else:
            yield entry
    if entry is None and file.gold and len(file.folder.files) > 1:
        notice(f"{name}: the file holds no documents.")


def _read(path: Path, nlp: Language | Vocab, options: ReadOptions) -> Iterator[Doc]:
    yield from read_files(display_name(path), find_files(path), nlp, options)


def read_files(
    name: str, files: Sequence[Path], nlp: Language | Vocab, options: ReadOptions
) -> Iterator[Doc]:
    """The gold Docs of one corpus, which messages call `name`."""
    notices, totals = Notices(), Totals()
    aligner = Aligner(nlp, options, notices)
    entries = read_entries(name, files, nlp, options, notices, gold=True)
    for entry in merge_passes(entries, notices):
        yield totals.add(aligner.make_doc(entry))
    aligner.finish()
    notices.give()
    if not totals.documents:
        raise CorpusError(f"{name}:1: found no documents. Check that this is the right file.")
    totals.report(name)
