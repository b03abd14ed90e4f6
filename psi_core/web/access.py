"""Who is asking, and what they may do."""

import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import Request


@dataclass(frozen=True)
class Visitor:
    name: str
    """What the trail records."""
    may_see: Callable[[str], bool]
    """Given a monitor's name."""
    may_act: Callable[[str], bool]
    """Whether they may acknowledge and silence that monitor's alerts."""


@dataclass(frozen=True)
class Access:
    """What the host of the dashboard gives it."""

    identify: Callable[[Request], Awaitable[Visitor | None]]
    """None for an anonymous request."""
    login_url: Callable[[str], str]
    """Where to log in, given the path to come back to."""
    secret: str
    """Signs forms. It is the same on every server."""

    def form_token(self, visitor: Visitor) -> str:
        """Another site can make a browser post a form, but cannot read this from a page to put in it."""
        return hmac.new(self.secret.encode(), f"psi form of {visitor.name}".encode(), "sha256").hexdigest()

    def is_own_form(self, request: Request, visitor: Visitor, token: str) -> bool:
        from_here = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        return from_here and hmac.compare_digest(token.encode(), self.form_token(visitor).encode())
