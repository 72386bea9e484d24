PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint setup sample-data

run: setup
	$(BIN)/fraudlab app

test: .venv/dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: .venv/ready

sample-data: setup
	$(BIN)/python sample_data/rebuild.py

.venv/ready: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -e .
	touch $@

# The tests drive a browser and a Spark cluster, so they need Chromium and Java as well.
.venv/dev: .venv/ready
	$(BIN)/pip install --quiet -e '.[dev,spark]'
	sh .ci/system-packages $(BIN)
	touch $@
