import ast
import subprocess
import sys

from tests.support import ROOT

LAYERS = [
    "__main__",
    "cli",
    "registrations",
    "evaluation",
    "training",
    "pipeline",
    "corpus",
    "ml",
    "segments",
    "config",
    "settings",
    "crf",
]


def imported_modules(path):
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = list(package[: len(package) + 1 - node.level]) if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def test_imports_point_down():
    checked = 0
    for path in (ROOT / "spacy_nsr").rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if layer == "__init__":
            continue
        for module in imported_modules(path):
            if module[0] == "spacy_nsr":
                assert module[1] in LAYERS[LAYERS.index(layer) :], f"{path} imports {module}"
                checked += 1
            if "_kernel" in module:
                assert layer == "crf", f"{path} imports the extension"
    assert checked > 50


def test_the_crf_package_does_not_load_spacy():
    code = "import sys, spacy_nsr.crf; sys.exit('spacy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=ROOT)
