import pytest

from spacy_nsr.crf import native

SHIPPED = ["portable", "avx2", "avx512"]


def pytest_generate_tests(metafunc):
    if "simd" in metafunc.fixturenames:
        # scripts/sanitize.sh builds one more: the 16-lane code without AVX-512 instructions.
        names = list(dict.fromkeys(SHIPPED + native.instruction_sets()))
        metafunc.parametrize("simd", names, indirect=True)


@pytest.fixture
def simd(request, monkeypatch):
    """Run the test once on each instruction set."""
    if request.param not in native.instruction_sets():
        pytest.skip(f"{request.param} is not available on this machine")
    monkeypatch.setenv(native.SIMD_VARIABLE, request.param)
    return request.param
