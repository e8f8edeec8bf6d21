"""The two local servers, `serve` and `edit`, and the guard and runner that they share."""

from importlib.util import find_spec

from captioner.core.errors import OptionError


def require_extra(command: str) -> None:
    """Call this before importing any module of this package."""
    if not all(map(find_spec, ("starlette", "uvicorn", "python_multipart"))):
        raise OptionError(
            f"captioner {command} needs the serve extra. In the clone, run: python3 tools/install.py serve"
            "  (or, in an environment of your own: pip install '.[serve]')"
        )
