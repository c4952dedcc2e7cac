# Every target sets up what it needs in .venv. Only Python 3.11+ and Rust must be installed.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find src -name '*.rs')

.PHONY: demo test lint bench

demo: .venv/with-plot
	mkdir -p out
	$(BIN)/driftwise simulate --plot out/demo.png

test: .venv/with-dev
	cargo test --locked
	$(BIN)/pytest -q

lint: .venv/with-dev
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest driftwise._core

bench: .venv/with-dev
	$(BIN)/pytest -q benches

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
