import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from tests.support import ROOT

LAYERS = [
    "__main__",
    "cli",
    "presidio",
    "annotation",
    "redaction",
    "tuning",
    "training",
    "evaluation",
    "pipeline",
    "corpus",
    "ml",
    "batch",
    "text",
    "arrays",
    "progress",
    "output",
    "loading",
    "pretrained",
    "config",
    "settings",
    "crf",
    "threads",
    "native",
]
# The modules that call the extension. All else goes through them.
NATIVE_CALLERS = ("crf/", "text/", "batch/", "ml/", "pipeline/", "arrays.py")


def imported_modules(name, source):
    package = ["spacy_nsr", *name.split("/")[:-1]]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def wrong_imports(name, source):
    """The layers that the module at this path in the package imports, but may not."""
    allowed = LAYERS[LAYERS.index(name.split("/")[0].removesuffix(".py")) :]
    if not name.startswith(NATIVE_CALLERS):
        allowed.remove("native")
    ours = (module for module in imported_modules(name, source) if module[0] == "spacy_nsr")
    return [module[1] for module in ours if module[1:] and module[1] not in allowed]


def test_imports_point_down():
    package = ROOT / "spacy_nsr"
    paths = [path for path in package.rglob("*.py") if path != package / "__init__.py"]
    assert len(paths) > 50
    for path in paths:
        name = path.relative_to(package).as_posix()
        assert not wrong_imports(name, path.read_text(encoding="utf-8")), name


@pytest.mark.parametrize(
    ("name", "source", "layer"),
    [
        ("crf/graph.py", "from ..pipeline import tags", "pipeline"),
        ("ml/modules/topic.py", "def f():\n  import spacy_nsr.cli.train", "cli"),
        ("annotation/job.py", "from ..cli.messages import notify", "cli"),
        ("training/loop.py", "from .. import native", "native"),
        ("crf/graph.py", "from .. import _native", "_native"),
    ],
)
def test_a_wrong_import_is_seen(name, source, layer):
    assert wrong_imports(name, source) == [layer]


def test_no_modules_import_each_other():
    package, imports = ROOT / "spacy_nsr", {}
    paths = {path.relative_to(package).as_posix(): path for path in package.rglob("*.py")}
    for name, path in paths.items():
        imports[name] = set()
        for module in imported_modules(name, path.read_text(encoding="utf-8")):
            stems = ("/".join(module[1:end]) for end in (len(module), -1))
            files = [f for stem in stems for f in (f"{stem}.py", f"{stem}/__init__.py")]
            if module[0] == "spacy_nsr":
                imports[name].update([file for file in files if file in paths][:1])
    assert "pipeline/learnt.py" in imports["pipeline/storage.py"]
    TopologicalSorter(imports).prepare()  # It names any circle.


def test_the_crf_package_does_not_load_spacy():
    code = "import sys, spacy_nsr.crf; sys.exit('spacy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
