"""Tests keep their record of written files apart from the user's."""

import pytest


@pytest.fixture(autouse=True, scope="session")
def _state_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAPTIONER_STATE", str(tmp_path_factory.mktemp("state")))
        yield
