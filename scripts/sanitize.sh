#!/usr/bin/env bash
# Runs the kernel's tests under AddressSanitizer and UndefinedBehaviorSanitizer (Linux, GCC).
# It works on a copy, so the in-place build is left alone. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/spacy_nsr" "$work/tests" "$work/benchmarks"
cp benchmarks/kernel.py "$work/benchmarks"
cp -r csrc setup.py pyproject.toml README.md "$work"
cp -r spacy_nsr/__init__.py spacy_nsr/crf "$work/spacy_nsr"
mkdir "$work/spacy_nsr/ml"
cp -r spacy_nsr/ml/__init__.py spacy_nsr/ml/modules "$work/spacy_nsr/ml"
cp -r tests/crf tests/ml/test_lstm.py "$work/tests"
cd "$work"
rm -f spacy_nsr/crf/*.so

# The 16-lane code is tested with AVX-512 where the processor has it, and without it elsewhere.
flags="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -fno-wrapv"
flags+=" -D_GLIBCXX_ASSERTIONS -O1 -g1"
grep -q avx512dq /proc/cpuinfo || flags+=" -DNSR_EMULATE_AVX512 -Wno-psabi"
echo "Building with $flags"
CC=gcc CXX=g++ SPACY_NSR_BUILD_FLAGS="$flags" "$python" setup.py --quiet build_ext --inplace

# Python is not instrumented, so the runtime must be loaded first, with the C++ library whose
# exceptions it intercepts. Python never frees some memory, so leaks are not reported.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 \
    "$python" -m pytest tests --capture=sys "$@"
