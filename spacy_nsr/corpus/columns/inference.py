"""The layout of a column file, from its header and its contents."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ..containers.workbook import Sheet
from ..errors import CorpusError, quote
from ..files import suffix_of
from ..options import ReadOptions
from ..source import Source
from ..tags import OUTSIDE, UNKNOWN, TagReader, is_class_number, looks_like_tag
from .layout import END_OF_SENTENCE, Layout
from .preamble import MAX_PREAMBLE, Preamble, is_position, role_of_heading
from .profile import MAX_VALUES, Column, Profile
from .rows import Kind, Row, infer_dialect, read_rows

_STOPS = frozenset(".,。")


def infer_layout(
    source: Source, options: ReadOptions, need_tags: bool, tags_from: Sequence[int] = (0,)
) -> Layout | None:
    """The layout of a column file, or `None` if it has no rows.

    Tags are looked for from the first of the columns `tags_from` on, and then from the next.
    """
    return _Inference(source, options, need_tags).run(tags_from)


def holds_tokens(columns: list[Column], header: list[str]) -> bool:
    """Whether a table plainly has a token in each row. Taking texts for tokens would lose them."""
    if any(
        c.keyed_tags or (c.outside_share and c.typed_share and c.tag_share > 0.8) for c in columns
    ):
        return True
    names = [name.lower() for name in header]
    roles = {role_of_heading(name) for name in names if name not in ("text", "sentence")}
    if "token" in roles and "sentence" in names:
        return True
    if any(column.holds_texts for column in columns):
        return False
    return not roles.isdisjoint({"token", "sentence"}) or any(
        c.holds_pos or c.outside_share > 0.5 or not _STOPS.isdisjoint(c.values) for c in columns
    )


class _Inference:
    def __init__(self, source: Source, options: ReadOptions, need_tags: bool) -> None:
        self.source, self.options, self.need_tags = source, options, need_tags
        self.dialect = infer_dialect(source, options)
        first_rows = list(islice(filter(self._is_data, self._rows()), 1_000))
        self.preamble = Preamble(source.name, first_rows, self.dialect, options)
        self.head, self.header = self.preamble.rows, self.preamble.header
        self.columns: list[Column] = []

    def run(self, tags_from: Sequence[int]) -> Layout | None:
        if not self.head:
            return None
        self.width = self._usual_width()
        profile = self._profile()
        self.columns = profile.columns
        if not self.need_tags and not self._holds_tokens(profile):
            raise self._error(
                "this looks like a table of texts, not like one token a row. Head their column "
                '"text", name it with --text-key, or give --input-format lines. If the rows are '
                "tokens, give --token-column."
            )
        found = self._layers()
        layers = next(filter(None, ([i for i in found if i >= first] for first in tags_from)), [])
        token = self._token_column(layers)
        layers = [layer for layer in layers if layer != token]
        tag = self._tag_column(token, layers, profile.has_docstart)
        layout = Layout(self.dialect, self.width, token, tag, self._tag_reader(tag))
        layout = self._with_boundary_columns(layout, profile)
        if tag is not None:
            others = [i for i in layers if i != tag and self.columns[i].holds_entities]
            tags = self.columns[tag].filled
            layout = replace(layout, other_layers=others, seen_tags=frozenset(tags))
            self.preamble.skip_foreign_rows(layout, tags)
        return replace(
            layout,
            has_word_ids=token == 1 and self.columns[0].is_conllu_id,
            header=self.preamble.header,
            first_line=self.preamble.first_line,
        )

    def _rows(self) -> Iterator[Row]:
        return read_rows(self.source, self.dialect, self.options)

    def _is_data(self, row: Row) -> bool:
        if row.kind is Kind.HASH:
            return any(map(looks_like_tag, row.cells[1:]))
        return row.kind is Kind.ROW

    def _usual_width(self) -> int:
        rows = [row.cells for row in self.head]
        if self.dialect.separator == " ":  # A label may hold spaces too.
            rows = [cells for cells in rows if looks_like_tag(cells[-1])] or rows
        elif self.header:
            return len(self.header)
        widths = Counter(map(len, rows))
        return max(widths, key=lambda width: (widths[width], width > 1, -width))

    def _profile(self) -> Profile:
        start = self.preamble.first_sure_line
        profile, after_blank, started = Profile(), False, False
        for row in self._rows():
            if row.kind is Kind.DOCSTART:
                profile.has_docstart = True
            if row.kind in (Kind.BLANK, Kind.DOCSTART):
                after_blank = started
            elif row.number >= start and self._is_data(row) and row.cells != self.header:
                if self._is_aligned(row.cells):
                    profile.add(row.cells, after_blank)
                after_blank, started = False, True
        profile.flush()
        while len(profile.columns) < self.width:
            profile.columns.append(Column())
        return profile

    def _is_aligned(self, cells: list[str]) -> bool:
        """False where a separator inside a token or a label may have shifted the cells."""
        if len(cells) == self.width or self.dialect.separator == " ":
            return len(cells) == self.width
        if len(cells) < self.width or self.dialect.separator == "\t":
            return True
        return looks_like_tag(cells[self.width - 1]) or not looks_like_tag(cells[-1])

    def _chosen(self, role: str) -> int | None:
        """The column that the user named for a role."""
        choice = getattr(self.options, f"{role}_column")
        if choice is None or (choice == "none" and role != "token"):
            return None
        names = [name.casefold() for name in self.header]
        if is_position(str(choice)):
            column = int(choice) - 1 if int(choice) > 0 else self.width + int(choice)
            if 0 <= column < len(self.columns):
                return column
        elif choice.casefold() in names[: len(self.columns)]:
            return names.index(choice.casefold())
        has = f"the columns {quote(self.header, 200)}" if self.header else f"{self.width} columns"
        raise self._error(f"there is no column {choice!r} for --{role}-column: the file has {has}.")

    def _headed(self, role: str) -> list[int]:
        names = self.header[: len(self.columns)]
        found = [i for i, name in enumerate(names) if role_of_heading(name) == role]
        return sorted(found, key=lambda i: names[i].lower() == "text")

    def _layers(self) -> list[int]:
        """The columns that could hold entity tags."""
        return [
            i
            for i, column in enumerate(self.columns)
            if len(column.values) < MAX_VALUES or column.keyed_tags
            if not column.holds_chunks
            if column.tag_share > (0.5 if i else 0.8)
            or (i > 0 and (column.outside_share >= 0.2 or column.keyed_tags))
        ]

    def _token_column(self, layers: list[int]) -> int:
        if (chosen := self._chosen("token")) is not None:
            return chosen
        tag = self._chosen("tag")
        if headed := [i for i in self._headed("token") if i != tag and [i] != layers]:
            return headed[0]
        columns = {i: column for i, column in enumerate(self.columns) if i != tag} or {0: Column()}
        plain = {i: c for i, c in columns.items() if i not in layers and not c.holds_chunks}
        if words := [i for i, column in plain.items() if column.holds_words]:
            words = [i for i in words if not any(plain[i].lemmatises(plain[j]) for j in words)]
            # The first, unless it is a closed class beside a far richer column.
            richest = max(len(columns[i].values) for i in words)
            return next(i for i in words if 2 * len(columns[i].values) >= min(richest, MAX_VALUES))
        # A short text may consist of numbers, or of words that look like tags.
        rest = [i for i, column in plain.items() if column.filled and not column.holds_pos]
        rest = [i for i in rest if not columns[i].counts_tokens] or layers[:-1] or rest
        token = (rest or list(plain) or list(columns))[0]
        if any(token in self._headed(role) for role in ("sentence", "document")):
            raise self._error(
                f"none of the columns {quote(self.header)} holds tokens. "
                "Add them, or give --token-column."
            )
        return token

    def _tag_column(self, token: int, layers: list[int], has_docstart: bool) -> int | None:
        if self.options.tag_column is not None:
            if (chosen := self._chosen("tag")) == token:
                raise self._error("tokens and tags cannot share a column. Check --token-column.")
            return chosen
        if key := self.options.tag_key:
            pairs = (i for i, c in enumerate(self.columns) if any(f"{key}=" in v for v in c.values))
            if (keyed := next(pairs, None)) is None:
                raise self._error(f"no column holds '{key}='. Check --tag-key.")
            return keyed
        if has_docstart and layers:
            return max(layers, key=lambda i: (i < self.width, i))
        if any(self.columns[i].typed_share or self.columns[i].keyed_tags for i in layers):
            layers = [i for i in layers if _rivals_typed_tags(self.columns[i])] or layers
        headed = [i for i in self._headed("tag") if i != token and self._may_hold_types(i)]
        # With two columns there is no other place for entities whose type is, say, NP.
        lone = [1] if self.width == 2 and token == 0 and self.columns[1].holds_chunks else []
        if found := layers or headed or lone or self._numbered(token):
            return found[0]
        if not self.need_tags:
            return None
        raise self._error(
            f"found no column of entity tags in rows such as {quote(self.head[0].text)}. A row "
            "needs one token and its tag (O, B-PER, ...); if it has them, give --tag-column "
            "or --separator. For class numbers, give --tag-names."
        )

    def _numbered(self, token: int) -> list[int]:
        """The last column of class numbers, if the user has named them."""
        columns = enumerate(self.columns) if self.options.tag_names else ()
        return [i for i, c in columns if i != token and c.share(is_class_number) > 0.9][-1:]

    def _holds_tokens(self, profile: Profile) -> bool:
        if self.options.token_column or profile.has_docstart:
            return True
        if holds_tokens(self.columns, self.header):
            return True
        ragged = sum(len(row.cells) != self.width for row in self.head)
        if any(column.holds_texts for column in self.columns) or 10 * ragged > len(self.head):
            return False
        is_table = isinstance(self.source, Sheet) or suffix_of(self.source.path) in (".csv", ".tsv")
        may_be_tokens = self.width == 1 or any(column.outside_share for column in self.columns)
        has_sentences = may_be_tokens and profile.sentence_breaks > 0
        return not is_table or has_sentences or self.options.input_format == "columns"

    def _may_hold_types(self, i: int) -> bool:
        column = self.columns[i]
        return bool(column.filled) and not column.holds_chunks and not column.holds_pos

    def _tag_reader(self, tag: int | None) -> TagReader:
        if tag is None:
            return TagReader()
        column = self.columns[tag]
        if (key := self.options.tag_key or next(iter(column.keyed_tags), None)) is not None:
            tags = column.keyed_tags.get(key, Counter())
            absent = UNKNOWN if "O" in tags else OUTSIDE
            return replace(TagReader.for_cells(tags, self.options), key=key, absent=absent)
        values = list(column.filled)
        if column.outside_share == 1 and not self.header:
            # The only types may be in the first rows, which the profile has left out.
            first = [row.cells for row in self.head[:MAX_PREAMBLE]]
            values += [row[tag] for row in first if len(row) == self.width > tag]
        return TagReader.for_cells(values, self.options)

    def _with_boundary_columns(self, layout: Layout, profile: Profile) -> Layout:
        """Find the columns that mark sentences and documents: by heading, else by their runs."""
        free = {i: c for i, c in enumerate(self.columns) if i not in (layout.token, layout.tag)}
        ids = [i for i, c in free.items() if i < layout.token and (c.holds_runs or c.restarts)]
        ids.sort(key=lambda i: free[i].run_length)
        flags = [i for i, c in free.items() if any(map(END_OF_SENTENCE.search, c.values))]

        def choose(role: str, guesses: list[int]) -> int | None:
            if getattr(self.options, f"{role}_column") is not None:
                return self._chosen(role)
            return next((i for i in self._headed(role) + guesses if i in free), None)

        document = choose("document", [])
        finest = [] if profile.sentence_breaks else [i for i in ids if i != document]
        sentence = choose("sentence", flags + finest)
        sentence_length = profile.rows / (1 + profile.sentence_breaks)
        if sentence in flags:
            layout = replace(layout, sentence_mark="end")
        elif sentence is not None:
            column = self.columns[sentence]
            sentence_length = column.run_length
            if column.restarts and sentence not in self._headed("sentence"):
                layout = replace(layout, sentence_mark="count")
            # Where ids alone part the sentences, an empty row is a spreadsheet's stray.
            layout = replace(layout, blank_ends_sentence=not column.changes_in_sentences)
        if not profile.has_docstart and not self.header:
            longer = [i for i in ids[::-1] if free[i].run_length > 1.05 * sentence_length]
            if profile.sentence_breaks:
                longer = [i for i in longer if not free[i].changes_in_sentences]
            document = choose("document", [i for i in longer if not free[i].restarts])
        return replace(layout, sentence=sentence, document=document)

    def _error(self, message: str) -> CorpusError:
        return CorpusError(f"{self.source.name}:{self.head[0].number}: {message}")


def _rivals_typed_tags(column: Column) -> bool:
    """False for word segmentation (B, I with no type) and for words that happen to be O."""
    if column.typed_share or column.keyed_tags:
        return True
    return column.outside_share > 0.5 and not column.untyped_share
