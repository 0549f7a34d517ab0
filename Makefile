# Every target does its own set-up, in a local virtual environment. See docs/development.md.

PYTHON ?= python3
VENV ?= .venv
# Arguments of `pip install`, such as "torch==2.13.0 --index-url ...".
TORCH ?= torch
JOBS ?= auto
# Any value adds the tests that are marked `thorough`.
THOROUGH ?=
# For test-family: a folder of tests/, such as packets.
FAMILY ?=
# The platforms of test-compilers and of test-versions, as tests/platforms/run.sh names them.
COMPILERS ?= gcc-11 clang clang-libc++
VERSIONS ?= python-3.11-torch-2.9.1 python-3.12-torch-2.10.0 python-3.13-torch-2.14.1
# For those two and test-systems: further arguments of pytest, such as "-m 'not slow'" or a path.
TESTS ?=
# The C++ compiler of the wheel, if it is not to be the one that CMake finds.
WHEEL_CXX ?=

BIN := $(VENV)/bin
STAMPS := $(VENV)/stamps
TORCH_STAMP := $(STAMPS)/torch-$(firstword $(shell echo '$(TORCH)' | cksum))
# Under `make -j`, installations into the environment take turns.
INSTALL := $(if $(shell command -v flock),flock $(VENV)) $(BIN)/python -m pip install -q
# A checkout compiles its kernels straight from csrc/, so an edit to a .cuh needs no rebuild.
NATIVE_FILES := $(sort $(shell find csrc -type f ! -name '*.cuh'))
# This stamp gets another name when a file is removed.
FILE_LIST_STAMP := $(STAMPS)/files-$(firstword $(shell echo '$(NATIVE_FILES)' | cksum))
NATIVE_SOURCES := pyproject.toml $(NATIVE_FILES) $(FILE_LIST_STAMP)
# An sdist, and a wheel built from it.
BUILD_WHEEL := rm -rf dist && $(if $(WHEEL_CXX),CXX='$(WHEEL_CXX)') $(BIN)/python -m build --quiet
# The test processes already fill the cores, and NumPy's idle threads would spin on them.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n $(JOBS) --dist worksteal $(if $(THOROUGH),--thorough)
KERNEL_TESTS = $(wildcard tests/$(FAMILY)/test_*kernels.py)
CXX_FILES = $(shell find csrc tests/emulation -name '*.h' -o -name '*.hpp' -o -name '*.cuh' -o -name '*.cpp')
# Tests each platform of a list, also after one has failed.
test_on = failed=; for platform in $(1); do \
  PYTHON=$(abspath $(BIN))/python tests/platforms/run.sh $$platform $(2) $(TESTS) || failed="$$failed $$platform"; \
  done; test -z "$$failed" || { echo "Failed:$$failed"; exit 1; }

# Python itself is not built with AddressSanitizer, so its runtime is preloaded. That runtime hooks
# C++ exceptions, and needs libstdc++ to be there when it starts. Python leaks by design at exit,
# and allocates too often to record a long stack each time. The tests' tensors are small, so a short
# quarantine holds all that a call has freed.
SANITIZE = CXX='$(CXX)' OMP_NUM_THREADS=1 \
  ASAN_OPTIONS=detect_leaks=0:malloc_context_size=2:quarantine_size_mb=32 \
  PTWT_FAST_TEST_BUILD=build/sanitized \
  LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)"

.PHONY: demo set-up test test-plain test-emulated test-family test-wheel test-compilers test-systems \
  test-versions lint docs benchmark

demo: $(STAMPS)/package
	$(BIN)/python -m ptwt_fast

set-up: $(addprefix $(STAMPS)/,package sanitized extra-test extra-lint extra-docs extra-platforms)

test: test-plain test-emulated

test-plain: $(STAMPS)/package $(STAMPS)/extra-test
	$(PYTEST)

# A sanitizer writes to the file descriptor and ends the process, so pytest must leave that alone.
test-emulated: $(STAMPS)/package $(STAMPS)/sanitized $(STAMPS)/extra-test
	$(SANITIZE) $(BIN)/python -m tests.emulation.canary
	$(SANITIZE) $(PYTEST) --emulate --capture=sys

# The quick loop: one family's folder, and its share of the tests that all families have in common.
# It leaves out the slow compilers, and emulates without sanitizers, which needs no second build of
# the extension.
test-family: $(STAMPS)/package $(STAMPS)/extra-test
	$(if $(FAMILY),,$(error Name a folder of tests/, as in `make test-family FAMILY=packets`))
	$(PYTEST) --family $(FAMILY) -m 'not slow' tests/$(FAMILY) tests/conformance \
	  tests/cuda/test_compilation.py
	$(if $(KERNEL_TESTS),$(PYTEST) --emulate -m 'not sanitized' $(KERNEL_TESTS))

test-wheel: $(STAMPS)/package $(STAMPS)/extra-test
	test -f dist/*.whl && test -z "$$(find ptwt_fast csrc \( -name '*.py*' -o -name '*.cuh' \) \
	  -newer dist/*.tar.gz ! -name '*.pyc' ! -path '*/_include/*')" || { $(BUILD_WHEEL); }
	$(BIN)/python -m pytest -q tests/check_wheel.py

test-compilers: $(STAMPS)/package $(STAMPS)/extra-test $(STAMPS)/extra-platforms
	$(call test_on,$(COMPILERS),-n $(JOBS))

test-systems: $(STAMPS)/extra-platforms
	$(call test_on,aarch64 windows)

test-versions: $(STAMPS)/extra-platforms
	$(call test_on,$(VERSIONS),-n $(JOBS) --dist worksteal)

# mypy reads the optional dependencies, which come with the tests'.
lint: $(STAMPS)/package $(STAMPS)/extra-lint $(STAMPS)/extra-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

docs: $(STAMPS)/package $(STAMPS)/extra-docs
	$(BIN)/python -m mkdocs build --strict

benchmark: $(STAMPS)/package $(STAMPS)/extra-benchmark
	$(BIN)/python -m benchmarks --write docs/performance.md

$(STAMPS)/environment:
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(INSTALL) 'build>=1.4'
	mkdir -p $(STAMPS) && touch $@

# torch comes before its dependents and alone, so that no other package chooses its build.
$(TORCH_STAMP): $(STAMPS)/environment
	$(INSTALL) $(foreach word,$(TORCH),'$(word)')
	rm -f $(STAMPS)/torch-* && touch $@

$(FILE_LIST_STAMP): $(STAMPS)/environment
	rm -f $(STAMPS)/files-* && touch $@

# The wheel's extension goes into the checkout, so the tests run what is shipped. Its copy of the
# headers comes along, and tells whether csrc/ still fits the extension.
$(STAMPS)/extension: $(STAMPS)/environment $(NATIVE_SOURCES)
	$(BUILD_WHEEL)
	rm -rf build/wheel ptwt_fast/_include
	$(BIN)/python -m zipfile -e dist/*.whl build/wheel
	mv build/wheel/ptwt_fast/_native*.so build/wheel/ptwt_fast/_include ptwt_fast/
	touch $@

$(STAMPS)/package: $(TORCH_STAMP) pyproject.toml | $(STAMPS)/extension
	$(INSTALL) -e . --config-settings=wheel.cmake=false
	touch $@

# A second build of the extension, for the planners and the CPU kernels. tests/__init__.py loads it.
# Inlined, the inner loops would take four times as long to compile, and run no faster.
$(STAMPS)/sanitized: $(STAMPS)/environment $(NATIVE_SOURCES)
	CXXFLAGS='-Og -fno-inline -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' \
	  $(BIN)/python -m pip install -q --no-deps --upgrade --target build/sanitized . \
	  --config-settings=build-dir=build/sanitized-objects --config-settings=cmake.build-type=None
	touch $@

# `pip install -e .[extra]` would build the extension again for each extra.
$(STAMPS)/extra-%: $(TORCH_STAMP) pyproject.toml
	$(BIN)/python -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	  print(*project["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(INSTALL) -r $@.txt
	touch $@
