"""From a redacted file and its key to the original records."""

from pathlib import Path

from spacy.vocab import Vocab

from ..corpus import ReadOptions
from ..corpus.errors import Notices
from ..corpus.files import find_files
from ..corpus.reading import read_entries
from ..corpus.source import display_name
from ..corpus.writers import formatted, json_line, open_file
from ..progress import with_progress
from ..redaction.keys import FIELD, Key
from .job import check_apart


def restore(source: Path, output: Path, key_file: Path, force: bool) -> int:
    """Write JSON Lines, with what was hidden as the spans. Gives the number of documents."""
    files, n_documents = find_files(source), 0
    check_apart([*files, key_file], output)
    key = Key(key_file)
    options = ReadOptions(text_key=key.text_key)
    # The readers' notices are of the placeholders' spans, which are meant to go.
    entries = read_entries(display_name(source), files, Vocab(), options, Notices(), gold=False)
    with (
        open_file(output, force=force, is_whole_or_nothing=True) as file,
        formatted(file, output, "jsonl") as write,
    ):
        for entry in with_progress(entries, "Restoring"):
            lost = key.entry_for(entry.first_place, entry.fields)
            text, hidden = lost.restore(entry.text)
            kept = {name: value for name, value in entry.fields.items() if name != FIELD}
            spans = [stretch._asdict() for stretch in hidden]
            write(json_line({**lost.fields, **kept, key.text_key: text, "spans": spans}))
            n_documents += 1
    return n_documents
