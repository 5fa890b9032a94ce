# Each target sets up what it needs in .venv. Only Python 3.11+ and make are assumed.

PYTHON ?= python3
SECONDS_EACH ?= 120
BIN := .venv/bin

.PHONY: help demo test lint generate picture bench fuzz coverage clean
.NOTPARALLEL:
.PRECIOUS: .venv/.with-%

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "make %-9s %s\n", $$1, $$2 }'

demo: .venv/.installed ## Try celestea on made-up, damaged data
	@$(BIN)/celestea demo
	@printf '\nTo put celestea on your PATH: . $(BIN)/activate\n'

test: .venv/.with-test ## Run the tests; ARGS goes to pytest
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: .venv/.with-dev ## Check style, types and the import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

generate: .venv/.installed ## Rewrite man/, completions/, docs/commands.md and docs/rules.md
	$(BIN)/python -m tools.generate

picture: .venv/.installed ## Redraw docs/demo.svg from a real run
	$(BIN)/python -m tools.picture

bench: .venv/.with-bench ## Time each command beside its peer; ARGS goes to the runner
	$(BIN)/python -m benchmarks $(ARGS)

fuzz: .venv/.with-fuzz ## Fuzz each of our parsers for SECONDS_EACH; ARGS names targets
	$(BIN)/python -m fuzz --seconds $(SECONDS_EACH) $(ARGS)

coverage: .venv/.with-test ## Run the tests and report branch coverage
	$(BIN)/python -m pytest -n auto --cov --cov-report=term-missing:skip-covered $(ARGS)

clean: ## Remove .venv, builds and caches
	rm -rf .venv dist htmlcov .coverage .coverage.* .fuzz .hypothesis .*_cache
	find . -name __pycache__ -prune -exec rm -rf {} +

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	@touch $@

.venv/.installed: pyproject.toml .venv/.created
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.with-%: pyproject.toml .venv/.created
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@ .venv/.installed
