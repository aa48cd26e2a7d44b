PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt
NEURAL_MMO := UV_CONSTRAINT=constraints.txt $(BIN)/selfplay install nmmo

.PHONY: demo test lint format reference waterworld bench

demo: .venv/installed
	@$(BIN)/selfplay demo

# Three processes keep two cores busy, since tests often wait for a server or a lease.
test: .venv/for-development
	$(BIN)/pytest --numprocesses 3

lint: .venv/for-development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/for-development
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

reference: .venv/for-development
	$(BIN)/python -m tests.command_reference
	$(BIN)/python -m tests.released.promises
	$(BIN)/python -m tests.released.openapi

waterworld: .venv-waterworld/installed

bench: .venv/for-development .venv-waterworld/installed .venv-ray/installed
	$(BIN)/python -m benchmarks.speed
	.venv-waterworld/bin/python -m benchmarks.speed waterworld

# pip installs torch, because it honours the machine's own choice of wheels, such as a CPU build.
.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch uv
	$(INSTALL) --editable .
	@$(NEURAL_MMO) || echo "Everything but Neural MMO and pufferlib's games will work."
	@touch $@

.venv/for-development: .venv/installed
	$(INSTALL) --editable '.[embed,gym,mpe,pgx,tensorboard,wandb]' --group dev
	$(NEURAL_MMO)
	@touch $@

# Waterworld left PettingZoo after 1.25, and its physics needs Python 3.11 or 3.12.
.venv-waterworld/installed: pyproject.toml constraints.txt examples/waterworld.txt
	$(PYTHON) -m venv .venv-waterworld
	.venv-waterworld/bin/pip install --quiet --constraint constraints.txt torch uv
	.venv-waterworld/bin/uv pip install --quiet --compile-bytecode --python .venv-waterworld/bin/python --editable . --requirement examples/waterworld.txt
	@touch $@

.venv-ray/installed: constraints.txt
	$(PYTHON) -m venv .venv-ray
	.venv-ray/bin/pip install --quiet --constraint constraints.txt torch uv open_spiel
	.venv-ray/bin/uv pip install --quiet --compile-bytecode --python .venv-ray/bin/python 'ray[rllib]==2.61.*'
	@touch $@
