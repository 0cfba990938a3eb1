# The front door. Each target sets up what is missing, then calls the bufferlab command.
PROFILE ?= default
EXPERIMENT ?= cache-size

# Values reach the commands through the environment, so that no name needs quoting here.
$(foreach name,PROFILE EXPERIMENT KERNEL SYSTEM ENGINE ENGINE_VERSION OUT JOBS ORACLE_XE_INSTALLER, \
	$(eval override $(name) := $$(value $(name))) $(eval export $(name)))

LAB := .venv/bin/bufferlab
# Most guests use one core. The tests of a file may share a guest or a cache, so they stay together.
PYTEST := .venv/bin/pytest --numprocesses 2 --dist loadfile
PARTS := --profile "$$PROFILE" $${KERNEL:+--kernel "$$KERNEL"} $${SYSTEM:+--system "$$SYSTEM"} \
	$${ENGINE:+--engine "$$ENGINE"} $${ENGINE_VERSION:+--engine-version "$$ENGINE_VERSION"}

.DEFAULT_GOAL := help
.PHONY: help image run-experiment shell verify test test-slow soak bench lint docs lock \
	check-reproducible clean host

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  make %-19s %s\n", $$1, $$2}'
	@echo 'Variables: EXPERIMENT=name or file, OUT=folder, JOBS=guests, PROFILE=default, modern or 2002 (untested),'
	@echo '  KERNEL=, SYSTEM=, ENGINE=, ENGINE_VERSION=, ORACLE_XE_INSTALLER=. See docs/profiles.md.'

image: host ## Build the image
	@$(LAB) build $(PARTS)

run-experiment: host ## Run EXPERIMENT (default: cache-size), and write its report
	@$(LAB) run $(PARTS) $${OUT:+--out "$$OUT"} $${JOBS:+--jobs "$$JOBS"} -- "$$EXPERIMENT"

shell: host ## Open a root shell in a fresh guest
	@$(LAB) shell $(PARTS)

verify: host ## Run the conformance checks on the image
	@$(LAB) verify $(PARTS)

test: host .venv/dev ## Run the tests, in real guests too
	@scripts/need gcc:gcc /usr/include/stdio.h:libc6-dev gpg:gpg gpg-agent:gpg-agent gdb:gdb \
		/usr/bin/genext2fs:genext2fs /sbin/debugfs:e2fsprogs bsdtar:libarchive-tools \
		pg_dump:postgresql-client mariadb-dump:mariadb-client chromium:chromium
	@$(PYTEST)

test-slow: host .venv/dev ## Run the tests that are too long for CI
	@$(PYTEST) -m slow

soak: host .venv/dev ## Boot twenty times under heavy disk load and swapping
	@.venv/bin/pytest -m slow -s tests/guest/vm/test_soak.py

bench: host .venv/dev ## Measure the lab itself, as ratios; BENCH=names, TRACES=paths of drives' traces
	@$(LAB) bench --profile "$$PROFILE" $(BENCH) $(addprefix --trace ,$(TRACES))

lint: .venv/dev ## Run ruff, mypy, the import check and shellcheck
	@scripts/need shellcheck:shellcheck
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	git grep -lE '^(#!/bin/(ba)?sh|# shellcheck shell=)' -- . ':!*.py' ':!*.md' | xargs shellcheck

docs: .venv/installed ## Write the manual's tables of columns, and of what `make bench` stored
	.venv/bin/python scripts/write_docs.py

lock: host ## Pin the mirror's current packages
	@$(LAB) lock $(PARTS)

check-reproducible: host ## Build twice from nothing, and name what differs
	@$(LAB) check-reproducible $(PARTS)

clean: .venv/installed ## Remove built images and datasets; keep results and downloads
	@$(LAB) clean

host: .venv/installed
	@$(LAB) doctor --install $(PARTS)

.venv/installed: pyproject.toml
	@scripts/make-venv .
	@touch $@

.venv/dev: .venv/installed
	@scripts/make-venv '.[dev,cluster]'
	@touch $@
