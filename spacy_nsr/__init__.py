"""Document-level named entity recognition for spaCy: a neural skip-chain CRF."""

from importlib import import_module, metadata
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .corpus import read_conll
    from .pretrained import load
    from .redaction import Redactor
    from .training.fitting import fit
    from .tuning import tune

    __version__: str

__all__ = ["Redactor", "fit", "load", "read_conll", "tune"]

# Imported on first use, so that `import spacy_nsr.crf` does not load spaCy.
_HOMES = {
    "Redactor": ".redaction",
    "fit": ".training.fitting",
    "load": ".pretrained",
    "read_conll": ".corpus",
    "tune": ".tuning",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return metadata.version("spacy-nsr")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
