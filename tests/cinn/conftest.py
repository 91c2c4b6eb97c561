"""These tests import only the compiler: `make test-cinn` runs them where the framework is not installed."""

import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    os.environ["NEWIR_CACHE_DIR"] = str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "cache")
