import pytest

from tests.support.servers import free_port


@pytest.fixture
def port():
    return free_port()
