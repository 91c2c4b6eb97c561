import pytest

from newir.explain import random_feed
from viewing import small_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return small_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def feed(model):
    return random_feed(model.program)
