import pytest

from tests.support.driver import Driver


@pytest.fixture
def bob(app):
    return Driver.for_new_user("bob")


@pytest.fixture
def cy(app):
    return Driver.for_new_user("cy")
