import pytest

from tests.library.harness import SETTINGS, library


@pytest.fixture(params=SETTINGS, ids=lambda setting: "levels {} width {}".format(*setting), scope="session")
def lib(request):
    return library(*request.param)
