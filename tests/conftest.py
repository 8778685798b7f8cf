import os
from pathlib import Path

import pytest

from spacy_nsr import native

# The models are tiny, and on a busy machine PyTorch's idle threads slow them many times over.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_generate_tests(metafunc):
    if "simd" in metafunc.fixturenames:
        # scripts/sanitize.sh builds one more: the 16-lane code without AVX-512 instructions.
        shipped = ["portable", "avx2", "avx512", "avx512-vnni"]
        names = list(dict.fromkeys(shipped + native.instruction_sets()))
        if metafunc.definition.path.parent.name == "crf":  # VNNI changes integer products only
            names.remove("avx512-vnni")
        metafunc.parametrize("simd", names, indirect=True)


@pytest.fixture
def simd(request, monkeypatch):
    """Run the test once on each instruction set."""
    if request.param not in native.instruction_sets():
        pytest.skip(f"{request.param} is not available on this machine")
    monkeypatch.setenv(native.SIMD_VARIABLE, request.param)
    return request.param


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, which the project cannot ship."""
    folder = os.environ.get("SPACY_NSR_CORPORA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SPACY_NSR_CORPORA to a folder of real corpora: see docs/development.md")
    return Path(folder)


@pytest.fixture(scope="session")
def trained_nlp():
    """A tiny pipeline, trained and calibrated on the sample corpus. Tests must not change it."""
    # Imported here, so that the kernel's tests run without spaCy.
    from spacy_nsr.training.calibration import calibrate
    from tests.support import sample_examples, tiny_nlp, train

    nlp = tiny_nlp()
    train(nlp, sample_examples("train", nlp), epochs=12)
    calibrate(nlp, sample_examples("dev", nlp), "nsr_ner")
    return nlp


@pytest.fixture(scope="session")
def trained_path(trained_nlp, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained")
    trained_nlp.to_disk(path)
    return path
