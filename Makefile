PYTHON ?= python3
BIN := .venv/bin
# Compiling every module ahead would take longer than the rest of the install. So the first import
# must keep its bytecode, which container images often forbid, or every job would compile torch.
INSTALL := $(BIN)/pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

# With Slurm's client installed, Snakemake would otherwise look for a controller on a local run.
LOCAL := SLURM_CONF=/dev/null

# A folder that already holds Multi30k's files, for `make bench` and `make results`.
MIRROR ?= $(wildcard ../shared/data/mirror)

# What `make results` measures: by default, every study that the docs have a table of.
STUDIES ?= $(shell sed -n 's/^<!-- measured: \(.*\) -->$$/\1/p' docs/results.md)

.PHONY: demo test lint bench results

demo: .venv/.installed  ## Run the demo study and print its table
	$(LOCAL) $(BIN)/minrisk run demo

test: .venv/.dev-installed  ## Run the tests
	$(LOCAL) $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

bench: .venv/.dev-installed  ## Install the peers, time them beside minrisk, and print the ratios
	$(BIN)/python tests/benchmarks/bench.py $(if $(MIRROR),--mirror "$(MIRROR)")

results: .venv/.dev-installed  ## Run the studies, and rewrite results/measured and the docs' tables
	$(if $(STUDIES),$(LOCAL) $(BIN)/minrisk run $(STUDIES) \
		--configfile results/measured/prepared-data.yaml $(if $(MIRROR),--config mirror="$(MIRROR)"))
	$(BIN)/python results/measured/rebuild.py $(STUDIES)

lint: .venv/.dev-installed  ## Check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.installed: pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --requirement envs/requirements.txt --editable .
	touch $@

.venv/.dev-installed: .venv/.installed envs/requirements-dev.txt envs/requirements-extras.txt
	$(INSTALL) -r envs/requirements.txt -r envs/requirements-dev.txt
	touch $@
