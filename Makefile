PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt
# The pip that comes with Python 3.11 takes about twice as long to install the rest.
NEW_VENV := $(PYTHON) -m venv .venv && $(PIP) pip

.PHONY: run ui test test-heavy lint bench

run: .venv/installed
	$(BIN)/emo run

ui: .venv/installed
	$(BIN)/emo ui

# Three at a time on two cores, since several tests mostly wait.
test: .venv/installed-dev
	$(BIN)/pytest -n 3 --dist loadscope --no-loadscope-reorder $(ARGS)

test-heavy: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadscope -m "slow or opt_in" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv, which takes a few minutes."
	$(NEW_VENV)
	$(PIP) -e .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt
	@echo "Installing into .venv, which takes a few minutes."
	$(NEW_VENV)
	$(PIP) -e ".[dev]"
	touch .venv/installed $@
