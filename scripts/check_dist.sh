#!/usr/bin/env bash
# Check that the last commit installs and works as a wheel, as an sdist and from a git URL.
# PYTHON needs `build`. The three share one new environment, so PyTorch is installed only once.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# From a clone, so that no build product or untracked file can hide a missing one.
git clone --quiet "$root" clone
"$python" -m build --outdir dist clone >build.log 2>&1 || { cat build.log; exit 1; }
cp clone/assets/sample/dev.conll data.conll
cp clone/requirements-tagging.txt .
git -C clone ls-files spacy_nsr configs | sed 's|^spacy_nsr/||' >expected-files
rm -rf clone
"$python" -m venv env

for source in dist/*.whl dist/*.tar.gz "git+file://$root"; do
    echo "== $source"
    env/bin/pip install --quiet --constraint "$root/constraints.txt" "$source"
    env/bin/spacy-nsr train data.conll --output model --force --training.max_steps 5
    echo "Maria Okafor joined Siemens." >text.txt
    rm -f entities.jsonl
    env/bin/spacy-nsr annotate en_nsr text.txt entities.jsonl
    grep -q PERSON entities.jsonl
    env/bin/python - <<'PYTHON'
import sys
from pathlib import Path

import spacy

# Before any import of ours: the entry point must be enough.
doc = spacy.load("model/model-best")("Shares in Kelaford rose.")
assert doc.has_annotation("ENT_IOB")
package = Path(sys.modules["spacy_nsr"].__file__).parent
assert package.is_relative_to(sys.prefix), package
missing = [f for f in Path("expected-files").read_text().split() if not (package / f).exists()]
assert not missing, f"Not installed: {missing}"
PYTHON
    env/bin/pip uninstall --quiet --yes spacy-nsr
done

echo "== tagging without PyTorch"
"$python" -m venv slim
slim/bin/pip install --quiet --no-deps dist/*.whl
slim/bin/pip install --quiet --constraint "$root/constraints.txt" --requirement requirements-tagging.txt
slim/bin/python -c "from importlib.util import find_spec as f; assert not (f('torch') or f('scipy'))"
slim/bin/spacy-nsr annotate en_nsr text.txt slim.jsonl
cmp slim.jsonl entities.jsonl
slim/bin/spacy-nsr evaluate model/model-best data.conll >/dev/null
slim/bin/spacy-nsr report en_nsr text.txt --output report.html
if slim/bin/spacy-nsr train data.conll --output other 2>train.log; then exit 1; fi
grep -q "pip install torch" train.log

echo "The wheel, the sdist, the git URL and the install without PyTorch all work."
