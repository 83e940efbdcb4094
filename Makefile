PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

# Tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.DEFAULT_GOAL := help
.PHONY: help site serve test test-engines test-sglang test-gpu lint engines llama-builds sglang measure screenshot bench clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

site: $(VENV)/.runtime ## Build the site into site/
	$(BIN)/benchtrail build

serve: $(VENV)/.runtime ## Preview the site, rebuilding when a page or the data changes
	$(BIN)/benchtrail serve

test: $(VENV)/.dev ## Run the tests that need no inference engine and no GPU
	@if command -v npm >/dev/null; then $(MAKE) --silent node_modules/.installed; fi
	$(BIN)/pytest -n auto --dist loadfile -m "not engine and not sglang and not gpu"

test-engines: $(VENV)/.dev ## Run the tests against real llama.cpp and Ollama (after make engines)
	$(BIN)/pytest -m engine $$(grep -rl --include='test_*.py' mark.engine tests)

test-sglang: $(VENV)/.dev ## Run a study with guards against real SGLang on the CPU (after make sglang)
	$(BIN)/pytest -m sglang $$(grep -rl --include='test_*.py' mark.sglang tests)

test-gpu: $(VENV)/.dev ## Check telemetry against nvidia-smi, under a short load on GPU 0
	$(BIN)/pytest -m gpu -rP

lint: $(VENV)/.dev ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	@if command -v npm >/dev/null; then $(MAKE) --silent node_modules/.installed && npx eslint; \
	else echo "ESLint skipped: install Node.js and npm to lint the JavaScript."; test -z "$$CI"; fi

engines: $(VENV)/.engines ## Install llama.cpp, Ollama and a small model into .engines/ (needs micromamba)
	$(BIN)/python scripts/install_engines.py

llama-builds: $(VENV)/.engines ## Build llama.cpp for this CPU and for any, into .engines/ (needs CMake)
	$(BIN)/python scripts/build_llama_cpp.py

sglang: $(VENV)/.engines ## Install SGLang for a CPU and a small model into .engines/ (needs micromamba)
	$(BIN)/python scripts/install_sglang.py

measure: engines llama-builds sglang ## Measure this CPU again for the reports (about half an hour, once all is built)
	$(BIN)/benchtrail run data/measured-here/study.yml || test $$? = 1  # two profiles are broken on purpose
	$(BIN)/python scripts/measure_accuracy.py
	$(BIN)/benchtrail run data/compressors/study.yml

screenshot: site $(VENV)/.dev ## Take the README's picture from the built site (needs Chromium)
	$(BIN)/python scripts/screenshot.py

bench: $(VENV)/.dev ## Measure benchtrail itself into data/performance/ (one part: BENCH=client)
	@for part in $(or $(BENCH),$(basename $(notdir $(wildcard scripts/bench_*.py)))); do \
		$(BIN)/python scripts/bench_$${part#bench_}.py || exit 1; done

clean: ## Remove the build's cache
	rm -rf .cache/benchtrail

$(VENV)/.runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev $(VENV)/.engines: $(VENV)/.%: $(VENV)/.runtime
	$(INSTALL) -e ".[$*]"
	@touch $@

node_modules/.installed: package.json package-lock.json
	npm ci --no-audit --no-fund
	@touch $@
