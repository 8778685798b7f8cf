from itertools import islice
from pathlib import Path

import pytest

from spacy_nsr.corpus import read_conll


@pytest.fixture(scope="session")
def sample_docs():
    return list(islice(read_conll(Path(__file__).parents[2] / "assets/sample/dev.conll"), 12))


@pytest.fixture(scope="session")
def sample_text(sample_docs):
    return sample_docs[0].text
