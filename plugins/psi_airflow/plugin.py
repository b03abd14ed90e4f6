"""The plugin that puts the dashboard in Airflow's API server and in its navigation."""

from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

PREFIX = "/psi"


def airflow_root() -> str:
    """The path under which Airflow is served, without its last slash."""
    return urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")


class _Dashboard:
    """Made on the first request, because every Airflow process imports plugins and only the API server serves this."""

    @cached_property
    def _app(self) -> "ASGIApp":
        from psi_airflow.dashboard import dashboard

        return dashboard(airflow_root())

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        await self._app(scope, receive, send)


def _icon(colour: str) -> str:
    lines = f'<path d="M4 20V13M9 20V5M15 20V9M20 20V15" stroke="{colour}" stroke-width="2.5" stroke-linecap="round"/>'
    return "data:image/svg+xml," + quote(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">{lines}</svg>')


class PsiPlugin(AirflowPlugin):
    name = "psi"
    fastapi_apps: list[Any] = [{"name": "PSI dashboard", "app": _Dashboard(), "url_prefix": PREFIX}]  # noqa: RUF012
    external_views: list[Any] = [  # noqa: RUF012
        {
            "name": "PSI",
            "href": f"{airflow_root()}{PREFIX}/",
            "destination": "nav",
            "nav_top_level": True,
            "url_route": "psi",
            "icon": _icon("#3f4a5a"),
            "icon_dark_mode": _icon("#e5e9f0"),
        }
    ]
