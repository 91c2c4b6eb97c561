import gc
import os

import pytest
from hypothesis import settings

import newir

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
