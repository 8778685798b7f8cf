"""The rows of a Parquet file, with the class names that Hugging Face keeps in its schema."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

from ..errors import CorpusError
from ..source import Source
from .json_values import SAMPLE


def is_parquet(source: Source) -> bool:
    # A text may start with these letters too, but not with the control byte of a page header.
    return source.head.startswith(b"PAR1\x15")


class ParquetRows:
    def __init__(self, source: Source, as_json: bool) -> None:
        """With `as_json`, dates and the like become strings."""
        self._source, self._as_json = source, as_json

    def describe(self) -> str:
        return "Parquet"

    @cached_property
    def sample(self) -> list[Any]:
        return [row for _, row in islice(self.read(lambda _: None), SAMPLE)]

    @cached_property
    def class_names(self) -> dict[str, list[str]]:
        """For each column that is a list of class numbers, the names of the classes."""
        with self._open() as file:
            metadata = file.schema_arrow.metadata or {}
            info = json.loads(metadata.get(b"huggingface", "{}")).get("info", {})
            found = {}
            for column, feature in (info.get("features") or {}).items():
                item = feature[0] if isinstance(feature, list) else feature.get("feature", {})
                if item.get("_type") == "ClassLabel" and item.get("names"):
                    found[column] = list(map(str, item["names"]))
            return found

    def read(
        self, on_error: Callable[[CorpusError], None], last_pass: bool = True
    ) -> Iterator[tuple[str, Any]]:
        """Each row with its place. No row can be broken by itself."""
        with self._open() as file:
            batches = file.iter_batches(batch_size=256, use_threads=False)
            for i, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                row = json.loads(json.dumps(row, default=str)) if self._as_json else row
                yield f"{self._source.name}, row {i}", row

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            from pyarrow.parquet import ParquetFile
        except ImportError:
            raise CorpusError(
                f"{self._source.name}: Parquet needs pyarrow. Install it with: pip install pyarrow"
            ) from None
        try:
            yield ParquetFile(self._source.seekable)
        except Exception as error:  # Damage shows as errors of many kinds.
            raise CorpusError(
                f"{self._source.name}: the Parquet file is damaged or cut short "
                f"({str(error).strip()}). Download or write it again."
            ) from error
