# Needs only Python 3.11 or later. Each target sets up .venv with what it uses.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock
KERNELS := src/offdiag/kernels/_compiled.pyx $(wildcard src/offdiag/kernels/loops/*.pxi)
PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

.PHONY: demo test test-slow lint format docs site bench bench-quick coverage coverage-quick sanitize check-install old-pytest log-tools lock

demo: $(VENV)/.installed
	$(BIN)/offdiag report examples/digits.csv

test: $(VENV)/.test
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/.test
	$(PYTEST) -m slow

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(VENV)/.installed
	$(BIN)/python -m scripts.metric_reference
	$(BIN)/python -m scripts.option_reference

# The manual, as a site in build/site. A broken link or anchor fails the build.
site: $(VENV)/.docs
	$(BIN)/python -m mkdocs build

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks

bench-quick: $(VENV)/.bench
	$(BIN)/python -m benchmarks --quick

coverage: $(VENV)/.installed
	$(BIN)/python -m benchmarks.coverage

coverage-quick: $(VENV)/.installed
	$(BIN)/python -m benchmarks.coverage --quick

# The kernels' tests, built apart with bounds checks and AddressSanitizer. Needs GCC.
sanitize: $(VENV)/.test
	rm -rf build/sanitized && mkdir -p build/sanitized && cp -r src setup.py pyproject.toml README.md LICENSE build/sanitized
	find build/sanitized -name '*.so' -delete
	OFFDIAG_SANITIZE=1 $(INSTALL) --no-deps --target build/sanitized/site ./build/sanitized
	PYTHONPATH=build/sanitized/site OFFDIAG_SANITIZE=1 PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		$(BIN)/python -m pytest tests/kernels

check-install:
	$(PYTHON) scripts/check_install.py

# Pytest loads the plugin into every run, so its tests also run under these.
old-pytest: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --upgrade --target $(VENV)/old-pytest/6.2 pytest==6.2.5 pluggy==0.13.1
	$(BIN)/python -m pip install --quiet --upgrade --target $(VENV)/old-pytest/7.2 pytest==7.2.0 pluggy==1.0.0

# The tools whose logs offdiag reads, for the tests that run them. uv installs their 120 packages in seconds.
log-tools: | $(BIN)/python
	$(BIN)/python -m venv $(VENV)/log-tools
	$(VENV)/log-tools/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(VENV)/log-tools/bin/uv pip install --quiet --python $(VENV)/log-tools/bin/python lm-eval==0.4.13 inspect-ai==0.3.299

# Needs uv. The lock holds names and versions only, so that pip reads it too. PyTorch's build depends on
# the machine, so it and what it needs are left out.
lock:
	echo torch | uv pip compile --quiet --universal --python-version 3.11 --all-extras --group test --group lint --group bench \
		--group docs --excludes - --no-annotate --no-header pyproject.toml --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements.lock setup.py $(KERNELS) | $(BIN)/python
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --editable .
	touch $@

$(VENV)/.test: $(VENV)/.installed
	$(INSTALL) --group test --editable ".[sklearn,dask]"
	touch $@

$(VENV)/.lint: $(VENV)/.test
	$(INSTALL) --group lint
	touch $@

$(VENV)/.docs: $(VENV)/.installed
	$(INSTALL) --group docs
	touch $@

$(VENV)/.bench: $(VENV)/.test
	$(INSTALL) --group bench torch==2.13.0 torchmetrics
	touch $@
