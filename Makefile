# Every target sets up what it needs, in .venv. It takes Python 3.11+, make and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
ROUNDS ?= 100

# Each of these compiles only the folders whose kernels have changed.
in_place = @NAVKIT_BUILD=$(1) $(BIN)/python setup.py --quiet build_ext --inplace
# A whole copy of the package, so that its tests can run beside those of the build in place.
apart = @rm -rf build/$(1)/lib && NAVKIT_BUILD=$(1) \
	$(BIN)/python setup.py --quiet build --build-lib build/$(1)/lib
pytest_of = PYTHONPATH=$(CURDIR)/build/$(1)/lib:$(CURDIR) $(BIN)/python -P -m pytest

.PHONY: build release checked demo test test-released test-checked test-long test-sanitized
.PHONY: lint docs bench clean

# Barely optimised, for daily work.
build: .venv/installed
	$(call in_place,quick)

release: .venv/installed
	$(call in_place,release)

checked: .venv/ready
	$(call apart,checked)

demo: release
	$(BIN)/navkit demo

# Once as users get it, and once with every array index checked.
test: .venv/testing release checked
	@$(MAKE) --no-print-directory -j2 -o release -o checked test-released test-checked

test-released: .venv/testing release
	$(BIN)/python -m pytest

test-checked: .venv/testing checked
	$(call pytest_of,checked)

test-long: .venv/testing checked
	NAVKIT_ROUNDS=$(ROUNDS) $(call pytest_of,checked) tests/reliability

# Under AddressSanitizer, with GCC on Linux. Python never frees some memory, so leaks are not sought.
test-sanitized: .venv/testing
	$(call apart,sanitized)
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
		$(call pytest_of,sanitized) --capture=sys tests/reliability

lint: .venv/linting .venv/testing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# It reads the source, so nothing is compiled.
docs: .venv/documenting
	$(BIN)/mkdocs build --strict

bench: release .venv/testing .venv/peers /usr/include/recastnavigation
	$(BIN)/python -m benchmarks $(SUITES)

clean:
	rm -rf .venv build navkit/_kernels/*.so *.egg-info

# Installs the requirements that pyproject.toml lists under these keys.
install = $(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")' \
	| $(PIP) install --requirement /dev/stdin

.venv/ready: pyproject.toml
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(call install,["build-system"]["requires"])
	@$(call install,["project"]["dependencies"])
	@touch $@

# Puts the `navkit` command in .venv, and this folder on its path.
.venv/installed: .venv/ready
	@echo "Compiling the kernels"
	@NAVKIT_BUILD=$(if $(filter build,$(or $(MAKECMDGOALS),build)),quick,release) \
		$(PIP) install --no-build-isolation --no-deps --editable .
	@touch $@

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

.venv/documenting: .venv/ready
	@$(call install,["project"]["optional-dependencies"]["docs"])
	touch $@

/usr/include/recastnavigation:
	$(if $(filter 0,$(shell id -u)),,sudo) sh -c "apt-get update && apt-get install -y g++ librecast-dev"
