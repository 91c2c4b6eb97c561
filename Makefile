PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CORE := $(shell find pyx -name '*.pyx' -o -name '*.pxd')

# The path reaches the demo through the environment, so that no shell reads it.
override MODEL := $(value MODEL)
export MODEL

.PHONY: demo test lint docs clean

demo: $(VENV)/built
	$(BIN)/python examples/demo.py $${MODEL:+--} $${MODEL:+"$$MODEL"}

test: $(VENV)/built $(VENV)/extra-test
	$(BIN)/python -m pytest

lint: $(VENV)/built $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(BIN):$$PATH" cython-lint pyx  # it runs pycodestyle by name
	$(BIN)/lint-imports

docs: $(VENV)/built $(VENV)/extra-test
	PYTHONPATH=tests $(BIN)/python -m op_reference

clean:
	rm -rf $(VENV) build *.egg-info
	find pyx -name '*.so' -delete

$(VENV)/tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'setuptools>=70.1' 'Cython>=3.1' 'numpy>=2'
	touch $@

$(VENV)/built: $(VENV)/tools setup.py setup.cfg $(CORE)
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

# Reads an extra's requirements from setup.cfg, since installing the extra itself would build the core again.
$(VENV)/extra-%: $(VENV)/tools setup.cfg
	$(BIN)/python -c "import configparser as c; p = c.ConfigParser(); p.read('setup.cfg'); print(p['options.extras_require']['$*'])" > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
