"""The bearer token. It is checked before routing, so that no route can be left open by mistake."""

import hmac
import os
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from psi_core.errors import InputError

HEALTH = "/healthz"


def api_token() -> str:
    token = os.environ.get("PSI_API_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(
            "set PSI_API_TOKEN to the token that clients must send, in ASCII. `openssl rand -hex 32` makes one."
        )
    return token


@dataclass(frozen=True)
class RequireToken:
    app: ASGIApp
    token: str = field(repr=False)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == HEALTH or self._is_given(scope):
            return await self.app(scope, receive, send)
        problem = {"detail": "send the service's token in the header Authorization: Bearer TOKEN."}
        return await JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    def _is_given(self, scope: Scope) -> bool:
        scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and hmac.compare_digest(given.strip().encode(), self.token.encode())
