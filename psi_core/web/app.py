"""The dashboard as an ASGI app, to be mounted under any path."""

import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from psi_core.errors import InputError, PsiError
from psi_core.store.database import Store
from psi_core.store.history import NotFoundError
from psi_core.web import alerts, audit, monitor, overview
from psi_core.web.access import Access
from psi_core.web.visit import Site, links_of, render

_FORM_BYTES = 100_000
_HEADERS = {
    # The pages have no script, and load nothing.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

log = logging.getLogger(__name__)


def create_app(store: Store, access: Access, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.site = Site(store, access, clock)
    for pages in (overview, monitor, audit, alerts):
        app.include_router(pages.router)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=_FORM_BYTES)
    app.middleware("http")(_with_headers)
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(PsiError)(_failed)
    return app


async def _with_headers(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _refused(request: Request, error: HTTPException) -> Response:
    """A person who follows a link while logged out is sent to log in. A program gets the bare refusal."""
    if error.status_code == 401 and request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        back = "?".join(filter(None, (quote(request.scope["path"]), request.url.query)))
        return RedirectResponse(request.app.state.site.access.login_url(back), 303)
    return _error_page(request, error.status_code, error.detail)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return _error_page(request, 400, f'"{first["loc"][-1]}" is wrong. {first["msg"]}.')


def _failed(request: Request, error: PsiError) -> Response:
    if isinstance(error, InputError):
        return _error_page(request, 404 if isinstance(error, NotFoundError) else 400, str(error))
    # Where the store is, and why it failed, is for whoever runs the server.
    log.error("The PSI dashboard failed: %s", error)
    return _error_page(request, 503, "The store cannot be read just now. The server's log has the cause.")


def _error_page(request: Request, status: int, message: str) -> Response:
    context = {"title": HTTPStatus(status).phrase, "message": message, "links": links_of(request), "visitor": None}
    return render("error.html", status, **context)
