"""What `tune` has fitted to a trained model, and its saved form."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .cover import Cover
from .hints import Hint, NameList, UpstreamSpans


@dataclass(frozen=True)
class Tuning:
    hints: Sequence[Hint] = ()
    least_confidences: Mapping[str, float] = field(default_factory=dict)  # by label
    covers: Sequence[Cover] = ()

    def __bool__(self) -> bool:
        return bool(self.hints or self.least_confidences or self.covers)

    def to_bytes(self) -> bytes:
        def fields(part: object) -> dict:
            return {name: value for name, value in vars(part).items() if name[0] != "_"}

        return json.dumps(self, default=fields).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Tuning":
        saved = json.loads(data)
        for hint in saved["hints"]:
            kind = NameList if "phrases" in hint["find"] else UpstreamSpans
            hint["find"] = kind(**hint["find"])
        return cls(
            [Hint(**hint) for hint in saved["hints"]],
            saved["least_confidences"],
            [Cover(**cover) for cover in saved["covers"]],
        )
