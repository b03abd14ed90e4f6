PYTHON ?= python3
PORT ?= 8080
BIN := .venv/bin

.PHONY: setup test test-production env lint demo airflow bench pins

setup: .venv/.installed

.venv/.installed: requirements/dev.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements/dev.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements/dev.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	touch $@

demo: setup
	$(BIN)/python -m psi_airflow.demo

airflow: setup
	$(BIN)/python -m psi_airflow.demo --serve --port $(PORT)

test: setup
	$(BIN)/pytest -q -n 2 --dist loadfile

# docker-compose.yml's commands and settings as plain processes. It needs PostgreSQL and Redis installed.
test-production: setup
	$(BIN)/pytest -q -m production tests/test_compose.py

env:
	$(PYTHON) scripts/write_env.py

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

COMPILE := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

pins:
	$(COMPILE) --extra production --group dev -o requirements/dev.txt
	$(COMPILE) --extra production --constraint requirements/dev.txt -o requirements/production.txt
