"""The application: its routes, its errors and its housekeeping."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from anyio import to_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from psi_core import __version__
from psi_core.config.loading import monitors_folder
from psi_core.errors import InputError, PsiError
from psi_core.pipeline.runtime import Runtime
from psi_core.service import listing, measuring
from psi_core.service.access import HEALTH, RequireToken, api_token
from psi_core.service.answers import problems
from psi_core.service.catalog import Catalog
from psi_core.startup import tune_process
from psi_core.store.live import delete_expired

_THREADS = 12
"""Fewer than the store has connections. It also bounds how many bodies are being decoded at once."""
_SWEEP_SECONDS = 600

_log = logging.getLogger("uvicorn.error")


def from_environment() -> FastAPI:
    tune_process()
    # Once glibc has freed a block this large, it reuses bodies' memory and does not fault in new pages for each.
    bytes(16 << 20)
    return create_app(Runtime(), monitors_folder(), api_token())


def create_app(runtime: Runtime, folder: Path, token: str) -> FastAPI:
    # The documentation pages would load scripts from the internet.
    app = FastAPI(
        title="PSI monitor",
        version=__version__,
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.catalog = Catalog(runtime, folder)
    for router in measuring.router, listing.router:
        app.include_router(router, responses=problems(401, 409, 422, 503))
    app.get(HEALTH, openapi_extra={"security": []})(health)
    app.exception_handler(PsiError)(_own_error)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    app.add_middleware(RequireToken, token=token)
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    return app


async def health() -> dict[str, str]:
    """Whether the server is up. It needs no token, and so touches nothing."""
    return {"status": "ok"}


async def _own_error(_request: Request, error: PsiError) -> JSONResponse:
    if isinstance(error, InputError):
        return JSONResponse({"detail": str(error)}, 422)
    _log.error("%s", error)
    return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "5"})


async def _bad_parameter(_request: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    name, cause = first["loc"][-1], first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        cause = "this route has no such parameter"
    return JSONResponse({"detail": f"{name}: {cause}."}, 422)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    runtime: Runtime = app.state.catalog.runtime
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    _sweep(runtime)
    sweeping = asyncio.create_task(_keep_sweeping(runtime))
    yield
    sweeping.cancel()
    runtime.store.close()


async def _keep_sweeping(runtime: Runtime) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        await to_thread.run_sync(_sweep, runtime)


def _sweep(runtime: Runtime) -> None:
    try:
        delete_expired(runtime.store, runtime.clock())
    except PsiError as error:
        _log.error("%s", error)
