import pkgutil
import subprocess
import sys
from importlib import import_module, metadata

import catalogue

import spacy_nsr


def test_every_registered_function_is_an_entry_point():
    for module in pkgutil.walk_packages(spacy_nsr.__path__, "spacy_nsr."):
        if not module.name.endswith(("__main__", "flair_models")):
            import_module(module.name)
    registered = {
        ("_".join(place), name): function
        for (*place, name), function in catalogue.REGISTRY.items()
        if name.startswith("spacy_nsr.")
    }
    points = metadata.distribution("spacy-nsr").entry_points
    declared = {(p.group, p.name): p.load() for p in points if p.name.startswith("spacy_nsr.")}
    assert declared == registered != {}


def test_a_function_is_found_before_any_pipeline_and_a_pipeline_imports_little():
    code = """
import sys, spacy
spacy.registry.architectures.get("spacy_nsr.CharBiLSTM.v2")
spacy.blank("en")
ours = {name.split(".")[1] for name in sys.modules if name.startswith("spacy_nsr.")}
assert "pipeline" in ours and not ours & {"cli", "training", "evaluation", "_native"}, ours
"""
    subprocess.run([sys.executable, "-c", code], check=True)
