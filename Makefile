# Every target sets up what it needs, in .venv. It takes Python 3.11+, make and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
SOURCES := setup.py navkit/_kernels.pyx $(wildcard navkit/*/*.py navkit/*/*/*.py)
CHECKED := build/checked/lib
SANITIZED := build/sanitized/lib
ROUNDS ?= 100

.PHONY: build demo test test-released test-checked test-long test-sanitized lint bench clean

build: .venv/built

demo: .venv/built
	$(BIN)/navkit demo

# Once as users get it, and once with every array index checked.
test: .venv/testing
	@$(MAKE) --no-print-directory -j2 test-released test-checked

test-released: .venv/built .venv/testing
	$(BIN)/python -m pytest

test-checked: $(CHECKED)/built .venv/testing
	PYTHONPATH=$(abspath $(CHECKED)):$(CURDIR) $(BIN)/python -P -m pytest

test-long: $(CHECKED)/built .venv/testing
	NAVKIT_ROUNDS=$(ROUNDS) PYTHONPATH=$(abspath $(CHECKED)):$(CURDIR) \
		$(BIN)/python -P -m pytest tests/reliability

# Under AddressSanitizer, with GCC on Linux. Python never frees some memory, so leaks are not sought.
test-sanitized: $(SANITIZED)/built .venv/testing
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
		PYTHONPATH=$(abspath $(SANITIZED)):$(CURDIR) \
		$(BIN)/python -P -m pytest --capture=sys tests/reliability

lint: .venv/linting .venv/testing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/built .venv/testing .venv/peers /usr/include/recastnavigation
	$(BIN)/python -m benchmarks $(SUITES)

clean:
	rm -rf .venv build navkit/*.so *.egg-info

# Installs the requirements that pyproject.toml lists under these keys.
install = $(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")' \
	| $(PIP) install --requirement /dev/stdin

.venv/ready: pyproject.toml
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(call install,["build-system"]["requires"])
	@$(call install,["project"]["dependencies"])
	@touch $@

.venv/built: .venv/ready $(SOURCES)
	@echo "Compiling the kernels, which takes a few minutes"
	@$(PIP) install --no-build-isolation --no-deps --editable .
	@touch $@

$(CHECKED)/built: KIND = NAVKIT_CHECKED=1
$(SANITIZED)/built: KIND = NAVKIT_SANITIZED=1
build/%/lib/built: .venv/ready $(SOURCES) $(wildcard navkit/*.py)
	rm -rf $(@D)/navkit
	mkdir -p $(@D)
	$(KIND) $(BIN)/python setup.py --quiet egg_info --egg-base $(@D)/.. build --build-lib $(@D)
	touch $@

# These oracles are C++. Where one cannot be built, the tests that compare with it skip and say why.
.venv/testing: .venv/ready
	@$(call install,["project"]["optional-dependencies"]["test"])
	$(PIP) install --no-deps pyrvo || echo "pyrvo could not be built"
	$(PIP) install --no-deps scikit-fmm || echo "scikit-fmm could not be built"
	touch $@

.venv/peers: .venv/ready
	@$(call install,["project"]["optional-dependencies"]["bench"])
	touch $@

.venv/linting: .venv/ready
	@$(call install,["project"]["optional-dependencies"]["lint"])
	touch $@

/usr/include/recastnavigation:
	$(if $(filter 0,$(shell id -u)),,sudo) sh -c "apt-get update && apt-get install -y g++ librecast-dev"
