PYTHON ?= python3
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/revalue
BIN := .venv/bin
STAGE := build/stage
export PEERS_PYTHON := $(CACHE)/peers/bin/python

.PHONY: install demo lint test bench bench-full
install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	sh scripts/install-isotree.sh $(BIN)/python "$(CACHE)/wheels"
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/extras: .venv/installed
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,neural,cluster,servers]"
	touch $@

demo: install
	PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

# mypy and import-linter need the folders nested as they are once installed.
lint: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(STAGE) && mkdir -p $(STAGE) && cp -R pyproject.toml revalue benchmarks $(STAGE) && cp -R app expectations flows tasks $(STAGE)/revalue
	cd $(STAGE) && ../../$(BIN)/mypy --cache-dir ../mypy -p revalue -p benchmarks
	cd $(STAGE) && ../../$(BIN)/lint-imports --no-cache --no-logo

# Two files at a time, in the order of their names, which starts the slow ones first.
test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

$(CACHE)/peers/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv "$(CACHE)/peers"
	"$(PEERS_PYTHON)" -m pip install --quiet -r $<
	touch "$@"

bench: .venv/extras $(CACHE)/peers/installed
	$(BIN)/python -m benchmarks.run $(ONLY)

bench-full: .venv/extras $(CACHE)/peers/installed
	$(BIN)/python -m benchmarks.run --full $(ONLY)
