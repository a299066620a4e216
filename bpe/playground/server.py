"""The playground's HTTP server: a static page, and JSON answers from the library."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import TypeVar

import msgspec

try:
    import uvicorn
    from starlette.applications import Starlette
    from starlette.concurrency import run_in_threadpool
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.requests import ClientDisconnect, Request
    from starlette.responses import Response
    from starlette.routing import Route
except ImportError as error:
    raise ImportError("the playground needs two packages: pip install starlette uvicorn") from error

from bpe import render
from bpe.encoding import Encoding
from bpe.playground import lesson, tokens

MAX_REQUEST_BYTES = 2**18

_LOOPBACK = "127.0.0.1"
_MAX_CONNECTIONS = 64
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    # The browser itself then refuses other hosts, and any string that a script offers as markup.
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Query = TypeVar("Query")


def listen(port: int) -> socket.socket:
    """Return a socket that only this machine can reach."""
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise OSError(f"cannot listen on port {port} ({reason}): choose another") from None


def serve(listener: socket.socket, encodings: Mapping[str, Encoding]) -> None:
    """Answer on `listener` until interrupted."""
    config = uvicorn.Config(
        application(encodings),
        log_level="warning",
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    uvicorn.Server(config).run([listener])


def application(encodings: Mapping[str, Encoding]) -> Starlette:
    """Return the playground, offering `encodings` beside the published vocabularies."""
    shelf = tokens.Shelf(encodings)
    offer = msgspec.json.encode({"names": shelf.names, "defaults": shelf.defaults})
    routes = [
        _fixed("/render.css", render.STYLE.encode(), "text/css"),
        _fixed("/api/vocabularies", offer, "application/json"),
        _computed("/api/tokens", tokens.Query, shelf.tokens),
        _computed("/api/merges", tokens.Query, shelf.merges),
        _computed("/api/training", lesson.Query, lesson.moment),
    ]
    for file in files("bpe.playground").joinpath("static").iterdir():
        if media_type := _TYPES.get(os.path.splitext(file.name)[1]):
            path = "/" + file.name.removesuffix("index.html")
            routes.append(_fixed(path, file.read_bytes(), media_type))
    # Another site can point its own name at this machine, but cannot hide that name.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"])
    return Starlette(routes=routes, middleware=[hosts])


def _fixed(path: str, content: bytes, media_type: str) -> Route:
    async def respond(_: Request) -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    return Route(path, respond)


def _computed(path: str, query_type: type[Query], answer: Callable[[Query], object]) -> Route:
    async def respond(request: Request) -> Response:
        # A page of another site cannot send this type without asking first, and is not answered.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return _json({"error": "a request must be application/json"}, 415)
        try:
            body = bytearray()
            async for block in request.stream():
                body += block
                if len(body) > MAX_REQUEST_BYTES:
                    limit = f"{MAX_REQUEST_BYTES // 1024} KB"
                    return _json({"error": f"the text is over the playground's {limit}"}, 413)
            query = msgspec.json.decode(body, type=query_type)
            return _json(await run_in_threadpool(answer, query))
        except (ValueError, OSError, msgspec.DecodeError, ClientDisconnect) as error:
            return _json({"error": str(error)}, 400)

    return Route(path, respond, methods=["POST"])


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, _HEADERS, "application/json")
