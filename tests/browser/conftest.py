import pytest

from tests.browser.driving import LAPTOP, PROGRAMS, launched


@pytest.fixture(scope="module", params=PROGRAMS)
def context(request):
    with launched(request.param) as browser:
        yield browser.new_context(viewport=LAPTOP)


@pytest.fixture(scope="module")
def _tab(context):
    """Shared, since a new one takes Firefox a second."""
    return context.new_page()


@pytest.fixture
def page(_tab):
    errors = []

    def note(error):
        # For a screenshot Playwright adds a style sheet, which the page's policy refuses.
        if "blocked an inline style" not in error.message:
            errors.append(error)

    _tab.on("pageerror", note)
    yield _tab
    _tab.remove_listener("pageerror", note)
    _tab.goto("about:blank")
    if _tab.viewport_size != LAPTOP:
        _tab.set_viewport_size(LAPTOP)
    assert not errors
