PYTHON ?= python3
BIN := .venv/bin

# With Slurm's client installed, Snakemake would otherwise look for a controller on a local run.
LOCAL := SLURM_CONF=/dev/null

.PHONY: demo test lint

demo: .venv/.installed  ## Run the demo study and print its table
	$(LOCAL) $(BIN)/snakemake demo --cores all --forcerun table --quiet rules progress host

test: .venv/.dev-installed  ## Run the tests
	$(LOCAL) $(BIN)/pytest

lint: .venv/.dev-installed  ## Check style, types and the workflow
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(LOCAL) $(BIN)/snakemake --lint

.venv/.installed: pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement envs/requirements.txt --editable .
	touch $@

.venv/.dev-installed: .venv/.installed envs/requirements-dev.txt
	$(BIN)/pip install --quiet -r envs/requirements.txt -r envs/requirements-dev.txt
	touch $@
