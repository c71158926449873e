# Every target sets up what it needs, in .venv. It takes Python 3.11+, make and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
SOURCES := setup.py navkit/_kernels.pyx $(wildcard navkit/*/*.py)
CHECKED := build/checked/lib

.PHONY: build demo test lint bench clean

build: .venv/built

demo: .venv/built
	$(BIN)/navkit demo

# Once as users get it, and once with every array index checked.
test: .venv/built .venv/testing $(CHECKED)/built
	$(BIN)/python -m pytest
	PYTHONPATH=$(abspath $(CHECKED)) $(BIN)/python -P -m pytest

lint: .venv/linting
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/built .venv/testing /usr/include/recastnavigation
	$(BIN)/python -m benchmarks $(SUITES)

clean:
	rm -rf .venv build navkit/*.so *.egg-info

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install "setuptools>=77" "Cython>=3.1"
	$(PIP) install --no-build-isolation --editable .
	touch $@

.venv/built: .venv/ready $(SOURCES)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

$(CHECKED)/built: .venv/ready $(SOURCES) $(wildcard navkit/*.py)
	rm -rf $(CHECKED)/navkit
	NAVKIT_CHECKED=1 $(BIN)/python setup.py --quiet build --build-lib $(CHECKED)
	touch $@

# pyrvo is C++. Where it cannot be built, the tests that compare with it skip and say why.
.venv/testing: .venv/ready
	$(PIP) install --no-build-isolation --editable ".[test]"
	$(PIP) install --no-deps pyrvo || echo "pyrvo could not be built"
	touch $@

.venv/linting: .venv/ready
	$(PIP) install --no-build-isolation --editable ".[lint]"
	touch $@

/usr/include/recastnavigation:
	$(if $(filter 0,$(shell id -u)),,sudo) sh -c "apt-get update && apt-get install -y g++ librecast-dev"
