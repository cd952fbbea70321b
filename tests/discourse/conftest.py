import pytest

from tests.scripted import random_encoder


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return random_encoder(tmp_path_factory.mktemp("encoder"))
