# A thin front for Meson. docs/development.md describes the targets.
BUILD ?= build
export PERFMILL = $(abspath $(BUILD))/perfmill
export PERFMILL_NEWEST_PERF ?= $(CURDIR)/build/newest-perf/perf

.PHONY: all test lint demo bench fuzz clean

all:
	@scripts/install-packages build
	@scripts/configure $(BUILD)
	@ninja -C $(BUILD)

test: all
	@scripts/install-packages test
	@scripts/test $(BUILD) $(ARGS)

lint:
	@scripts/install-packages build test fuzz lint
	@scripts/lint $(ARGS)

demo: all
	@scripts/install-packages demo
	@scripts/demo $(BUILD)

bench: all
	@scripts/install-packages test bench
	@scripts/get-newest-perf $(dir $(PERFMILL_NEWEST_PERF)) || echo "No newest perf to compare with." >&2
	@PYTHONPATH=tests /usr/bin/python3 bench/run.py $(ARGS)

fuzz:
	@scripts/install-packages build test fuzz
	@scripts/fuzz $(ARGS)

clean:
	rm -rf $(BUILD)

-include packaging/install.mk
