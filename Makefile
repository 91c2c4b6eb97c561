PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip
CORE := $(shell find pyx -name '*.pyx' -o -name '*.pxd')
BUILD_TOOLS := 'setuptools>=70.1' 'Cython>=3.1' 'numpy>=2'
# The command that prints the requirements under these keys of setup.cfg.
requirements = $(PYTHON) -c "import configparser as c; p = c.ConfigParser(); p.read('setup.cfg'); \
	print(*({**p['options'], **p['options.extras_require']}[key] for key in '$(1)'.split()))"

# The path reaches the demo through the environment, so that no shell reads it.
override MODEL := $(value MODEL)
export MODEL

CINN_VENV := build/cinn-venv
CONFORMANCE ?= ../shared/conformance
RECOGNIZER ?= $(wildcard $(CONFORMANCE)/../models/ppocr_v4_rec/model)
CUDA_READY := $(VENV)/built $(VENV)/extra-cuda $(VENV)/extra-test-cuda
LAB_READY := $(VENV)/built $(VENV)/extra-test $(VENV)/extra-lab $(VENV)/extra-browser
ON_GPU := PYTHONPATH=tests $(BIN)/python -m standin --unless-gpu

# With WHEELS, a folder that `make cuda-wheels` filled, nothing is fetched. What it lacks comes from $(PYTHON)'s packages.
ifdef WHEELS
export PIP_NO_INDEX := 1
export PIP_FIND_LINKS := $(abspath $(WHEELS))
endif
packages = $$($(1) -c "import sysconfig; print(sysconfig.get_path('purelib'))")
# The large packages that a machine with PyTorch for CUDA 13, Numba and scikit-learn already has.
PREINSTALLED ?= numpy scipy scikit_learn llvmlite cuda_bindings nvidia_*

.PHONY: demo lab test test-cinn test-trust soak api test-deployed test-ecosystem test-lab test-cuda bench bench-compile bench-lab bench-cuda cuda-wheels lint docs screenshots clean
.PHONY: test-install test-fuzz fuzz fuzz-cuda test-asan

demo: $(VENV)/built
	$(BIN)/python examples/demo.py --page build/demo.html $${MODEL:+--} $${MODEL:+"$$MODEL"}

lab: $(VENV)/built $(VENV)/extra-lab
	$(BIN)/jupyter-lab $$([ "$$(id -u)" = 0 ] && echo --allow-root) --notebook-dir=examples examples/1_two_modes.ipynb

test: $(VENV)/built $(VENV)/extra-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal

test-trust: $(VENV)/built $(VENV)/extra-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 8 --dist worksteal tests/trust

soak: $(VENV)/built $(VENV)/extra-test
	$(BIN)/python -m pytest --capture no tests/trust/soak.py

api: $(VENV)/built $(VENV)/extra-test
	PYTHONPATH=tests $(BIN)/python -m trust.public_api

# A clean install of the compiler alone. Optimising the core would take most of the time, so that build is not kept.
test-cinn:
	rm -rf build/cinn-only
	$(PYTHON) -m venv --clear $(CINN_VENV)
	CINN_ONLY=1 CFLAGS=-O0 $(CINN_VENV)/bin/python -I -m pip install --quiet --no-compile . pytest; \
		status=$$?; rm -rf build/cinn-only; exit $$status
	env -u PYTHONPATH $(CINN_VENV)/bin/pytest -o pythonpath= --confcutdir tests/cinn tests/cinn/test_*.py tests/cinn/check_install.py

test-deployed: $(VENV)/built $(VENV)/extra-test
	$(PIP) install --quiet --no-deps --requirement tests/deployed/requirements.txt
	$(BIN)/python -m pytest tests/deployed

test-ecosystem: $(VENV)/built $(VENV)/extra-test $(VENV)/extra-test-ecosystem
	$(BIN)/python -m pytest tests/ecosystem

test-fuzz: $(VENV)/built $(VENV)/extra-test
	$(BIN)/python -m pytest tests/fuzz --numprocesses auto --maxprocesses 4 --dist worksteal

SEEDS ?= 0 100000
fuzz: $(VENV)/built $(VENV)/extra-test
	PYTHONPATH=tests $(BIN)/python -m fuzz $(SEEDS) $(OPTIONS)

fuzz-cuda: $(CUDA_READY)
	$(ON_GPU) $(BIN)/python -m fuzz $(SEEDS) --engines cuda $(OPTIONS)

test-asan: $(VENV)/built $(VENV)/extra-test
	tests/fuzz/sanitize $(abspath $(BIN))/python -m pytest --capture=sys tests/core \
		$(patsubst %,tests/framework/test_%.py,tensor autograd executor)

test-install: $(VENV)/built $(VENV)/extra-test-install
	$(BIN)/python -m pytest tests/install

test-lab: $(LAB_READY)
	$(BIN)/python -m pytest tests/lab

bench: $(VENV)/built
	$(BIN)/python bench/compare.py $(ARGS)

bench-compile: $(VENV)/built
	$(BIN)/python bench/compile_time.py $(ARGS)

bench-lab: $(LAB_READY)
	PYTHONPATH=tests:examples $(BIN)/python bench/notebook.py

screenshots: $(LAB_READY)
	PYTHONPATH=tests:examples $(BIN)/python tools/screenshots.py $(CONFORMANCE)/../models

test-cuda: $(CUDA_READY)
	$(ON_GPU) tests/cuda/run $(BIN)/python $(CONFORMANCE)

bench-cuda: $(CUDA_READY)
	$(ON_GPU) $(BIN)/python bench/gpu.py $(RECOGNIZER)

cuda-wheels:
	rm -rf .whl
	$(PYTHON) -m pip download --quiet --dest .whl --find-links "$$(tools/build-pycuda-wheel $(PYTHON))" \
		$(BUILD_TOOLS) $$($(call requirements,install_requires cuda test-cuda))
	rm -f $(PREINSTALLED:%=.whl/%-*.whl)
	du -sh .whl

lint: $(VENV)/built $(VENV)/extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	MYPYPATH=pyx:framework $(BIN)/mypy --config-file= --cache-dir=build/mypy --strict --follow-imports=silent tests/typed_script.py
	PATH="$(BIN):$$PATH" cython-lint pyx  # it runs pycodestyle by name
	$(BIN)/lint-imports

docs: $(VENV)/built $(VENV)/extra-test
	PYTHONPATH=tests $(BIN)/python -m op_reference
	PYTHONPATH=tests $(BIN)/python -m translator_coverage
	PYTHONPATH=tests $(BIN)/python -m stubs

clean:
	rm -rf $(VENV) build *.egg-info
	find pyx -name '*.so' -delete

$(VENV)/tools:
ifdef WHEELS
	$(PYTHON) -m venv --without-pip $(VENV)
	$(PYTHON) -c "import site; print(*site.getsitepackages(), sep='\n')" > "$(call packages,$(BIN)/python)/preinstalled.pth"
# NVIDIA's libraries are not looked for along a .pth file.
	nvidia="$(call packages,$(PYTHON))/nvidia"; [ ! -d "$$nvidia" ] || cp -rsf "$$nvidia" "$(call packages,$(BIN)/python)"
else
	$(PYTHON) -m venv $(VENV)
endif
	$(PIP) install --quiet $(BUILD_TOOLS)
	touch $@

$(VENV)/built: $(VENV)/tools setup.py setup.cfg $(CORE)
	$(PIP) install --quiet --no-build-isolation --editable .
# An editable install leaves this to the first import, which may not be allowed to write.
	$(BIN)/python -m compileall -q pyx framework widgets
	touch $@

# Reads an extra's requirements from setup.cfg, since installing the extra itself would build the core again.
$(VENV)/extra-%: $(VENV)/tools setup.cfg
	$(call requirements,$*) > $@.txt
	$(PIP) install --quiet --requirement $@.txt
	touch $@

# PyPI has no wheel of PyCUDA, and its source wants the whole CUDA toolkit.
$(VENV)/extra-cuda: $(VENV)/pycuda
$(VENV)/pycuda: $(VENV)/tools
	$(PIP) install --quiet --only-binary pycuda $(if $(WHEELS),,--find-links "$$(tools/build-pycuda-wheel $(PYTHON))") pycuda
	touch $@
