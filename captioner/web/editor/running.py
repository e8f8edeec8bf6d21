"""Starts the editor's server for one file."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from captioner.core.job import Options
from captioner.core.options import ModelOptions
from captioner.core.progress import Progress, no_progress
from captioner.editing.editor import Editor, open_editor
from captioner.editing.workspace import Workspace
from captioner.output import atomic
from captioner.web.editor.app import make_app
from captioner.web.guard import Guard
from captioner.web.runner import Listener, listening

_TRIES, _PAUSE_S = 40, 0.05


class Prepared(NamedTuple):
    """`app` and `listener` go to the runner."""

    app: Guard
    listener: Listener
    address: str
    editor: Editor


@contextmanager
def prepared(
    workspace: Workspace,
    options: Options,
    models: ModelOptions,
    port: int = 0,
    progress: Progress = no_progress,
) -> Iterator[Prepared]:
    """Raises AlreadyOpenError if another process has the file. `running_address` then gives its address."""
    with workspace.held(), listening(port=port) as listener:
        token = secrets.token_hex(16)
        address = f"{listener.url}/{token}/"
        atomic.write(workspace.address, address.encode())
        with open_editor(workspace, options, models, progress) as editor:
            yield Prepared(make_app(editor, token), listener, address, editor)


def running_address(workspace: Workspace) -> str | None:
    for _ in range(_TRIES):  # The other process may have started only just.
        with suppress(OSError):
            return workspace.address.read_text(encoding="ascii")
        time.sleep(_PAUSE_S)
    return None
