"""Puts the routes behind the guard, and decides who may use which."""

import secrets
from collections.abc import Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from captioner.core.errors import OptionError
from captioner.web.guard import Access, Guard, host_name
from captioner.web.runner import Listener
from captioner.web.service import asr
from captioner.web.service.engine import Engine
from captioner.web.service.errors import Refusal, Refusing, is_for_bazarr, refuse
from captioner.web.service.openai import OpenAiRoutes
from captioner.web.service.queue import Queue

_HEALTH = "/health"
_ABOUT = """\
This is captioner. Give OpenAI's clients this address with /v1 after it, and Bazarr this address alone.
It answers POST /v1/audio/transcriptions, /v1/audio/translations, /asr and /detect-language.
"""


def access_for(
    listener: Listener, key: str | None, host_names: Sequence[str], *, opens_bazarr: bool
) -> Access:
    names = {host_name(name) for name in host_names}
    if None in names:
        raise OptionError("--allow-host takes a name alone, such as captions.example.com.")
    if key is not None and not (key and key.isascii() and key.isprintable()):
        raise OptionError(
            "The key is empty, or has characters that a header cannot carry. Use ASCII on one line."
        )
    if key is None and (listener.is_on_network or names):
        if not opens_bazarr:
            raise OptionError(
                "Other machines could reach this server, so it needs a key. Set CAPTIONER_KEY, or give "
                "--key-file or --key. Bazarr cannot send one: --open-bazarr lets anyone use its routes."
            )
        key = secrets.token_urlsafe()  # Nobody has it, so the other routes stay closed.
    return Access(
        key,
        open_paths=frozenset({_HEALTH, *(asr.PATHS if opens_bazarr else ())}),
        is_on_network=listener.is_on_network,
        host_names=frozenset(filter(None, names)),
    )


def make_app(engine: Engine, queue: Queue, access: Access) -> Guard:
    async def refuse_route(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        response = refuse(request, Refusal(error.status_code, f"{error.detail}. {' '.join(_ABOUT.split())}"))
        response.headers.update(error.headers or {})
        return response

    app = Starlette(
        routes=[
            *OpenAiRoutes(engine, queue).routes(),
            *asr.AsrRoutes(engine, queue).routes(),
            Route("/", PlainTextResponse(_ABOUT), methods=["GET"]),
            Route(_HEALTH, JSONResponse({"status": "ok"}), methods=["GET"]),
        ],
        middleware=[Middleware(Refusing)],
        exception_handlers={HTTPException: refuse_route},
    )
    app.router.redirect_slashes = False
    return Guard(app, access, _refuse_entry)


def _refuse_entry(request: Request, status: int, reason: str) -> Response:
    if status == 401 and (is_for_bazarr(request) or request.scope["path"] in asr.PATHS):
        reason += " Bazarr cannot send one, so start the server with --open-bazarr."
    elif "the name" in reason:
        reason += " If that name is this server's, start it with --allow-host."
    return refuse(request, Refusal(status, reason))
