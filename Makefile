PYTHON ?= python3
BIN := .venv/bin
DEMO := --db warehouse/demo.duckdb
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda || true)

.PHONY: demo test test-slow lint docs samples benchmarks

demo: .venv/.installed
	$(BIN)/warphouse ingest warehouse/samples/* --replace $(DEMO)
	$(BIN)/warphouse compare before after $(DEMO)
	$(BIN)/warphouse report --base before -o warehouse/report.html $(DEMO)

test: .venv/.dev
	$(BIN)/pytest -n auto -m "not slow"

test-slow: .venv/.dev .tools/duckdb-oldest $(if $(shell command -v npm),.tools/node) $(if $(CONDA),.tools/conda)
	$(BIN)/pytest -n auto -m slow

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

docs: .venv/.installed
	$(BIN)/python tools/references.py

samples: .venv/.installed
	$(BIN)/python tools/samples.py warehouse/samples

# ONLY names some groups, and AGAINST a commit to time beside this checkout.
benchmarks: .venv/.dev
	$(BIN)/python benchmarks/run.py $(ONLY) $(if $(AGAINST),--against $(AGAINST))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q engine
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q engine
	touch $@ .venv/.installed

.venv/.spark: .venv/.dev
	$(BIN)/python -m pip install --quiet --editable '.[dev,spark]'
	touch $@

# The accessibility checker, and the client of the Node example.
.tools/node:
	npm install --silent --no-package-lock --no-save --prefix $@ axe-core@4 @duckdb/node-api

# An S3 server, and the checkers of the GitHub workflow and of its scripts.
.tools/conda:
	$(or $(CONDA),$(error Install micromamba, mamba or conda)) create --quiet --yes --prefix $(abspath $@) \
		--override-channels --channel conda-forge seaweedfs actionlint shellcheck

# The oldest client that must open a warehouse.
.tools/duckdb-oldest: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-warn-conflicts --target $@ 'duckdb==1.4.2'

# A baseline of benchmarks/timelines.py. It needs an older pandas, and so an environment of its own.
.tools/hta:
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet HolisticTraceAnalysis 'pandas<3'
