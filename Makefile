# Every target does its own set-up, in a local virtual environment. See docs/development.md.

PYTHON ?= python3
VENV ?= .venv
# Arguments of `pip install`, such as "torch==2.13.0 --index-url ...".
TORCH ?= torch
JOBS ?= auto

BIN := $(VENV)/bin
STAMPS := $(VENV)/stamps
TORCH_STAMP := $(STAMPS)/torch-$(firstword $(shell echo '$(TORCH)' | cksum))
PYTEST := $(BIN)/python -m pytest -q -n $(JOBS) --dist worksteal
CXX_FILES = $(shell find csrc tests/emulation -name '*.h' -o -name '*.cuh' -o -name '*.cpp')

# Python itself is not built with AddressSanitizer, so its runtime is preloaded. That runtime hooks
# C++ exceptions, and needs libstdc++ to be there when it starts. Python leaks by design at exit.
SANITIZE = CXX='$(CXX)' ASAN_OPTIONS=detect_leaks=0 OMP_NUM_THREADS=1 \
  PTWT_FAST_TEST_BUILD=build/sanitized \
  LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)"

.PHONY: demo test test-plain test-emulated lint benchmark

demo: $(STAMPS)/package
	$(BIN)/python -m ptwt_fast

test: test-plain test-emulated

test-plain: $(STAMPS)/package $(STAMPS)/extra-test
	$(PYTEST)

# A sanitizer writes to the file descriptor and ends the process, so pytest must leave that alone.
test-emulated: $(STAMPS)/package $(STAMPS)/sanitized $(STAMPS)/extra-test
	$(SANITIZE) $(BIN)/python -m tests.emulation.canary
	$(SANITIZE) $(PYTEST) --emulate --capture=sys

lint: $(STAMPS)/package $(STAMPS)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)

benchmark: $(STAMPS)/package $(STAMPS)/extra-benchmark
	$(BIN)/python -m benchmarks --write docs/performance.md

# torch comes first and alone, so that no other package chooses its build.
$(TORCH_STAMP):
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q $(foreach word,$(TORCH),'$(word)')
	mkdir -p $(STAMPS) && rm -f $(STAMPS)/torch-* && touch $@

# The directories of csrc/ are prerequisites too: they change when a file is removed.
$(STAMPS)/package: $(TORCH_STAMP) pyproject.toml $(shell find csrc)
	$(BIN)/python -m pip install -q -e .
	touch $@

# A second build of the extension, for the planners and the CPU kernels. tests/__init__.py loads it.
$(STAMPS)/sanitized: $(TORCH_STAMP) pyproject.toml $(shell find csrc)
	CXXFLAGS='-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' \
	  $(BIN)/python -m pip install -q --no-deps --upgrade --target build/sanitized . \
	  --config-settings=build-dir=build/sanitized-objects --config-settings=cmake.build-type=None
	touch $@

# `pip install -e .[extra]` would build the extension again for each extra.
$(STAMPS)/extra-%: $(TORCH_STAMP) pyproject.toml
	$(BIN)/python -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
	  print(*project["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(BIN)/python -m pip install -q -r $@.txt
	touch $@
