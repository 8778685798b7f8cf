import pytest
import spacy

from spacy_nsr.pipeline.seen_names import SeenNames
from tests.support import ROOT, make_doc

FIRST_FORMAT = (ROOT / "tests/saved/format-1/nsr_ner/names.safetensors").read_bytes()


@pytest.mark.parametrize("saved", [SeenNames().to_bytes(), FIRST_FORMAT], ids=["new", "format 1"])
def test_saved_names_stay_as_they_are_and_take_more(saved):
    names = SeenNames.from_bytes(saved)
    assert names.to_bytes() == saved
    names.add(make_doc(spacy.blank("en"), "in Zed/B-LOC -/I-LOC Vale/I-LOC").ents)
    names = SeenNames.from_bytes(names.to_bytes())
    found = names.among(["LOC", "PER", "LOC"], ["ZED-VALE", "Zed - Vale", "Zed"])
    assert found == [True, False, False]
