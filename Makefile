# Short names for the Meson build and the checks. Whatever is missing is fetched into .venv, so no
# target needs root, and none needs the network once the tools are there.

PYTHON ?= python3
BUILD ?= build
JOBS ?= $(shell nproc)
MESON_FLAGS ?=
PYTEST_FLAGS ?=
SANITIZE_FLAGS ?=

# The system's Python makes .venv. All else runs inside it.
PROVIDE := $(shell command -v $(PYTHON)) tools/provide.py
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/bindings/python$(if $(PYTHONPATH),:$(PYTHONPATH))
export GPUPROF_BUILD := $(abspath $(BUILD))
export GPUPROF_LIBRARY := $(GPUPROF_BUILD)/lib/libgpuprof.so.1

RESULTS := $(BUILD)/results
SOURCES = $(shell find include lib tests examples tools -regex '.*\.\(c\|h\|cpp\|cu\|cuh\)')

# Tests that use the GPU take turns on it: see tests/turns.
SIDE_BY_SIDE = $$(python3 -c 'import xdist' 2>/dev/null && \
	echo --numprocesses=$(JOBS) --maxprocesses=12)

.PHONY: all demo test lint format sanitize bench wheel abi-baseline clean
.NOTPARALLEL:

all:
	@$(PROVIDE) build
	@test -f $(BUILD)/build.ninja || meson setup $(BUILD) $(MESON_FLAGS)
	@ninja -C $(BUILD) -j $(JOBS) $(TARGETS)

demo: TARGETS = lib/libgpuprof.so.1
demo: all
	@python3 tools/demo.py $(BUILD)

test: all
	@$(PROVIDE) test
	@rm -rf $(RESULTS)/meson.xml $(RESULTS)/pytest.xml $(BUILD)/meson-logs/testlog.junit.xml
	@mkdir -p $(RESULTS)
	@status=0; \
	meson test -C $(BUILD) --no-rebuild --print-errorlogs --num-processes $(JOBS) || status=1; \
	cp $(BUILD)/meson-logs/testlog.junit.xml $(RESULTS)/meson.xml; \
	python3 -m pytest --junitxml=$(RESULTS)/pytest.xml $(SIDE_BY_SIDE) $(PYTEST_FLAGS) || status=1; \
	python3 tools/count_tests.py $(RESULTS)/meson.xml $(RESULTS)/pytest.xml && exit $$status

lint: TARGETS = build.ninja
lint: all
	@$(PROVIDE) lint
	@status=0; check() { echo "$$1 $$2"; "$$@" || status=1; }; \
	check ruff check; \
	check ruff format --check; \
	check mypy; \
	check clang-format --dry-run --Werror $(SOURCES); \
	check python3 tools/tidy.py $(BUILD) $(JOBS) $(filter-out %.h %.cuh,$(SOURCES)); \
	exit $$status

format:
	@$(PROVIDE) lint
	ruff check --select I --fix --quiet .
	ruff format .
	@echo clang-format; clang-format -i $(SOURCES)

sanitize: sanitize-address sanitize-thread

sanitize-address: SANITIZERS = address,undefined
sanitize-address: SUITES = --suite unit --suite fuzz --suite capture --suite stress
sanitize-thread: SANITIZERS = thread
sanitize-thread: SUITES = --suite threads

# The sanitizers of GCC 12 crash at start-up where addresses are randomised with more than 28 bits.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# Their leak checker crashes when it tracks the TLS of threads that still run at exit.
sanitize-%: export ASAN_OPTIONS = intercept_tls_get_addr=0
sanitize-%: export UBSAN_OPTIONS = halt_on_error=1:print_stacktrace=1
sanitize-%:
	@$(PROVIDE) build
	@test -f $(BUILD)-$*/build.ninja || meson setup $(BUILD)-$* $(MESON_FLAGS) \
		-Db_sanitize=$(SANITIZERS) -Db_lundef=false -Doptimization=0 -Dexamples=disabled
	$(FIXED_ADDRESSES) meson test -C $(BUILD)-$* $(SUITES) $(SANITIZE_FLAGS) \
		--print-errorlogs --num-processes $(JOBS) --timeout-multiplier 4

bench: all
	@if command -v valgrind >/dev/null; then tests/bench/ranges.sh $(BUILD); fi
	python3 tests/bench/scale.py $(BUILD)
	python3 tests/bench/page.py $(BUILD)
	python3 tests/bench/bench.py; status=$$?; python3 tests/bench/live.py && exit $$status

wheel:
	$(PYTHON) tools/manylinux.py $(BUILD)-wheel dist $(MESON_FLAGS)

abi-baseline: TARGETS = lib/libgpuprof.so.1
abi-baseline: all
	tools/abi.sh record $(GPUPROF_LIBRARY)
	python3 tests/abi/public_headers.py

clean:
	rm -rf $(BUILD) $(BUILD)-address $(BUILD)-thread $(BUILD)-wheel build-torch
