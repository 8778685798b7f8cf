"""Opening format 1 in a component that was built with today's defaults."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..ml.model import heads_shim
from ..ml.modules.dense_heads import DenseHeads
from .skip_edges import NextMentions, Repeats

if TYPE_CHECKING:
    from .component import SkipChainRecognizer

# Today's default functions, and those that format 1 had in their places, with the same settings.
_FIRST_DEFAULTS = {
    "spacy_nsr.SkipChain.v2": "spacy_nsr.SkipChain.v1",
    "spacy_nsr.CharBiLSTM.v2": "spacy_nsr.CharBiLSTM.v1",
    "spacy_nsr.Repeats.v1": "spacy_nsr.NextMentions.v1",
}
_LATER_SETTINGS = ("packed_vectors", "neighbour_weight")


def _with_first_defaults(config: Any) -> Any:
    """A copy of a config, or of a part of one, that names the defaults of format 1."""
    if isinstance(config, Mapping):
        return {
            key: _with_first_defaults(value)
            for key, value in config.items()
            if key not in _LATER_SETTINGS
        }
    return _FIRST_DEFAULTS.get(config, config) if isinstance(config, str) else config


def adopt_first_defaults(pipe: "SkipChainRecognizer") -> None:
    """Serve `nlp.add_pipe("nsr_ner").from_disk(...)`, where no saved config names the parts.

    The encoder needs no help: it is built from the sizes that are saved with its weights.
    """
    heads_shim(pipe.model).make_module = DenseHeads
    if isinstance(pipe.skip_edges, Repeats):
        pipe.skip_edges = NextMentions(pipe.skip_edges.n, pipe.skip_edges.ignore_case)
    if nlp := pipe.home.pipeline_of(pipe):
        config = nlp.get_pipe_config(pipe.name)
        config.update(_with_first_defaults(config))
