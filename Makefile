# Each target sets up .venv when it needs to. The README gives the same steps without make.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable
# Each test process gets one thread: they would otherwise fight over the same cores.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: course lab test test-slow test-all test-notebooks lint notebooks book slides

course: .venv/ready
	$(BIN)/idslab run

lab: .venv/ready
	$(BIN)/jupyter lab notebooks/00_start_here.ipynb

test: .venv/ready-test
	$(PYTEST) -m "not slow"

test-slow: .venv/ready-dev
	$(PYTEST) -m slow -rs

test-all: test test-slow

# The stored notebooks match their sources, and their tagged cells still give the stored output.
test-notebooks: .venv/ready-test
	$(BIN)/idslab build notebooks --check
	$(BIN)/idslab fetch
	$(PYTEST) --dist loadscope --nbval-lax --nbval-current-env notebooks/solutions

lint: .venv/ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

notebooks: .venv/ready
	$(BIN)/idslab build notebooks
	$(BIN)/python scripts/results_page.py

book: .venv/ready-book
	$(BIN)/idslab book

slides: .venv/ready
	$(BIN)/idslab slides

# make_venv.py runs before every install, so that a new pin of torch gets the CPU build too.
.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) scripts/make_venv.py
	$(INSTALL) .
	touch $@

.venv/ready-%: pyproject.toml constraints.txt
	$(PYTHON) scripts/make_venv.py
	$(INSTALL) '.[$*]'
	touch $@ .venv/ready
