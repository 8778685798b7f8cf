import pytest
import spacy


@pytest.fixture
def load_trained(trained_path):
    """Load a copy of the trained pipeline, with other settings for the component."""
    return lambda **settings: spacy.load(
        trained_path, config={"components": {"nsr_ner": settings}} if settings else {}
    )
