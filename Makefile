PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint lock

setup: .venv/installed
	@test -n "$$(ls -A data 2>/dev/null)" || $(BIN)/faceparity demo --no-run
	@echo 'Activate the environment with: . .venv/bin/activate'

demo: .venv/installed
	@$(BIN)/faceparity demo
	@echo 'To use those commands, activate the environment: . .venv/bin/activate'

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. It keeps the locked versions that still fit pyproject.toml.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate -o requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Python 3.11 to 3.14 is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@# MLflow's own commands report usage unless this is set before they start.
	@echo 'import os; os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"' > "$$($@ -c 'import site; print(site.getsitepackages()[0])')/no-telemetry.pth"

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	@touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	@touch $@ .venv/installed
