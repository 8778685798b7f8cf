#!/usr/bin/env bash
# Runs the tests of the C++ code under AddressSanitizer and UndefinedBehaviorSanitizer (Linux, GCC).
# It works on a copy, so the in-place build is left alone. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r csrc configs setup.py pyproject.toml README.md spacy_nsr tests benchmarks "$work"
mkdir "$work/assets"
cp -r assets/sample "$work/assets"
cd "$work"
rm -f spacy_nsr/*.so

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
    "$python" -m pytest --capture=sys "$@" tests/{crf,batch,text} tests/ml/test_{lstm,engine}.py \
    tests/pipeline/test_engine_in_use.py
