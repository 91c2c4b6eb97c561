"""These tests need a CUDA driver: `make test-cuda` gives them a GPU or the stand-in."""

import pytest

import standin


def pytest_runtest_setup(item):
    if item.get_closest_marker("standin") and not standin.is_active():
        pytest.skip("it asks the stand-in for what a real driver does not tell")
