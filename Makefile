# Each target creates .venv and installs what it needs.
#
#   make run                                   train and evaluate on the sample corpus
#   make run ARGS="--vars.corpus wikigold"     ... or on another (docs/project.md)
#   make test ARGS="-k kernel"                 run the tests, or some of them

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
CPP_FILES := $(shell find csrc -name '*.cpp' -o -name '*.h' -o -name '*.hpp')
# Installing compiles the kernel, so a change to its sources installs again.
BUILD_INPUTS := pyproject.toml setup.py constraints.txt $(shell find csrc -type f)

.PHONY: run test test-flair lint sanitize check-dist

run: .venv/installed
	$(BIN)/python -m spacy project run all . $(ARGS)
	$(BIN)/python -m spacy project run demo

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

test-flair: .venv/flair/installed
	.venv/flair/bin/python -m pytest tests/flair $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)

sanitize: .venv/installed-dev
	PYTHON=$(abspath $(BIN)/python) bash scripts/sanitize.sh

check-dist: .venv/installed-dev
	PYTHON=$(abspath $(BIN)/python) bash scripts/check_dist.sh

# pip comes last into a new environment, so an interrupted one is not taken for finished.
$(BIN)/pip:
	$(PYTHON) -m venv .venv

# `build` is for `spacy project run package`.
.venv/installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) . build
	touch $@

.venv/installed-dev: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@ .venv/installed

# Flair needs an older transformers than the one that constraints.txt names.
.venv/flair/installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(PYTHON) -m venv .venv/flair
	grep -v '^transformers=' constraints.txt > .venv/flair/constraints.txt
	.venv/flair/bin/python -m pip install --constraint .venv/flair/constraints.txt \
		--editable '.[flair]' 'transformers<5' pytest
	touch $@
