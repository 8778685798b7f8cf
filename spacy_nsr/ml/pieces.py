"""The table of word pieces that comes with the package, and gives every word a vector.

It holds multilingual BERT's input embeddings (Devlin et al. 2019, Apache 2.0), reduced and packed
by scripts/ready/pieces.py. Saved models read it, so it can never change: another needs a new name.
"""

from functools import cache
from pathlib import Path
from typing import Any

import safetensors.numpy

from ..native import extension

PIECE_WIDTH = 128
TABLE = Path(__file__).parents[1] / "pretrained" / "pieces-1.safetensors"


@cache
def piece_table() -> Any:
    return extension().PieceTable(**safetensors.numpy.load(TABLE.read_bytes()))
