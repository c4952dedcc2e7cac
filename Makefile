# Every target sets up what it needs in .venv. Only Python 3.11+ and Rust must be installed.
PYTHON ?= python3
BIN := .venv/bin
SOURCES := Cargo.toml Cargo.lock pyproject.toml $(shell find src -name '*.rs')

.PHONY: demo test lint bench comparison tuning release-check

demo: .venv/with-plot
	mkdir -p out
	$(BIN)/driftwise simulate --plot out/demo.png

test: .venv/with-dev
	cargo test --locked --release --lib
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4

lint: .venv/with-dev
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest driftwise._core

bench: export OPENBLAS_NUM_THREADS = 1
bench: .venv/with-bench
	$(BIN)/pytest -q benches --benchmark-columns=min
	$(BIN)/python benches/pruning.py
	$(BIN)/python benches/interfaces.py docs/interfaces.md
	$(BIN)/python benches/threads.py
	$(BIN)/python benches/long_run.py
	$(BIN)/python benches/parts.py
	$(BIN)/python benches/laboratory.py
	$(BIN)/python benches/laboratory.py threads
	$(BIN)/python benches/chooser.py
	$(BIN)/python benches/crossed.py plain 0 300
	$(BIN)/python benches/scenarios.py
	$(BIN)/python benches/tickets.py
	$(BIN)/python benches/tuner.py
	$(BIN)/python benches/tracker_speed.py
	$(BIN)/python benches/tracker_wide.py
	$(BIN)/python benches/tracker_regret.py
	$(BIN)/python benches/tracker_contextual.py
	$(BIN)/python benches/tracker_feedback.py
	$(BIN)/python benches/rate.py docs/rate.png

comparison: .venv/with-plot
	$(BIN)/python benches/comparison_page.py docs/comparison.md
	$(BIN)/driftwise compare --envs switching --plot docs/switching.png
	$(BIN)/driftwise simulate --plot docs/demo.png
	$(BIN)/driftwise compare --learners tuner,spsa-constant,pbgd --envs bowl --dim 3 --plot-knobs docs/knobs.png

tuning: .venv-search/built
	OPENBLAS_NUM_THREADS=1 .venv-search/bin/python benches/tuning.py $(ARGS)

.venv-search/built: $(SOURCES)
	$(PYTHON) -m venv .venv-search
	MATURIN_PEP517_ARGS='--features python,search' .venv-search/bin/python -m pip install --quiet . scipy
	touch $@

release-check:
	PYTHON=$(PYTHON) bash .ci/release-check $(STEPS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
