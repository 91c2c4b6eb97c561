import gc
import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

import newir
from guard_pages import guarding

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--guard-pages", action="store_true", help="run each CPU plan between guard pages too")


def pytest_configure(config):
    if config.getoption("guard_pages"):
        config.add_cleanup((stack := ExitStack()).close)
        stack.enter_context(guarding())


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all the collected tests


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Empty at the start of a run, and shared by its workers."""
    own = tmp_path_factory.getbasetemp()
    os.environ["NEWIR_CACHE_DIR"] = str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache")


@pytest.fixture(autouse=True)
def eager_mode():
    yield
    newir.disable_static()
