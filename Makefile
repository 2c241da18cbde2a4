PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := build/oldest
PYTEST := pytest --numprocesses 2 --dist loadfile

.PHONY: demo test test-bounds lint bench test-oldest azurite

demo: $(VENV)/installed
	$(BIN)/python examples/demo.py demo
	$(BIN)/daskeval evaluate demo/clicks --label clicked --score p_challenger --baseline p_champion \
		--by country --unit user_id --gate 'roc_auc >= 0.75' --output demo/out

test: $(VENV)/installed-test
	$(BIN)/python -m $(PYTEST)

# Kernels check no index, so their tests run once more with numba's checks on, and a cache of their own.
test-bounds: $(VENV)/installed-test
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=build/checked-kernels $(BIN)/python -m $(PYTEST) \
		tests/compiled/bounds_are_checked.py tests/compiled/test_elementary.py tests/statistics \
		tests/core/test_bounds.py tests/sources/test_jsonlines.py tests/sources/test_values.py

# Azure's emulator, for the tests. Later versions need a newer Node.js than Debian has.
azurite:
	npm install --prefix build/azurite --ignore-scripts --no-audit --no-fund azurite@3.35.0

lint: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Choose cases and sizes with ARGS, as in: make bench ARGS='binary --scale 0.1'
bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

# The tests, on the lowest versions that pyproject.toml allows.
test-oldest: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip install --quiet --python $(OLDEST) --editable '.[test]'
	$(BIN)/uv pip install --python $(OLDEST) --upgrade --resolution lowest-direct --requirements pyproject.toml --extra delta --extra iceberg
	$(OLDEST)/bin/python -m $(PYTEST)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
