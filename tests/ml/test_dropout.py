import pytest
import torch

from spacy_nsr.ml.modules.dropout import drop


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.5])
def test_every_column_drops_at_the_rate_and_keeps_its_mean(rate):
    torch.manual_seed(0)
    dropped = drop(torch.ones(40_000, 8), rate)
    assert (dropped == 0).float().mean(0).tolist() == pytest.approx([rate] * 8, abs=0.01)
    assert dropped.mean(0).tolist() == pytest.approx([1] * 8, abs=0.02)
