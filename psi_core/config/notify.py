"""Who is told, and how."""

import hashlib
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from psi_core.config.base import Many, SettingsBlock
from psi_core.config.source import TimeZone
from psi_core.secrets import CONNECTION, VARIABLE
from psi_core.stats.alert_kinds import AlertKind, Severity
from psi_core.stats.settings import Role

LanguageCode = Literal["en", "zh"]

_PASSWORDS = re.compile(r"(?<=://)([^/:@]*):[^/?]*(?=@)|[?&]pass(word)?=[^&]*")


def channel_name(url: str) -> str:
    """What the store calls a channel that has no `name`. It holds no secret, and a new password does not change it."""
    if variable := VARIABLE.fullmatch(url):
        return variable[1]
    if url.startswith(CONNECTION):
        return url.removeprefix(CONNECTION)
    scheme = re.match(r"\w+(?=://)", url)
    digest = hashlib.sha256(_PASSWORDS.sub(r"\1", url).encode()).hexdigest()
    return f"{scheme[0] if scheme else 'channel'}-{digest[:8]}"


class Channel(SettingsBlock):
    url: str
    """An Apprise URL, usually as ${VARIABLE} or airflow://connection_id."""
    given_name: str | None = Field(None, alias="name", pattern=r"^[\w-]+$", max_length=100)
    """What the outbox calls it. Default: the name of its variable or connection."""
    kinds: Many[AlertKind] | None = None
    """The kinds of alert that it takes. Default: all."""
    roles: Many[Role] | None = None
    """The columns whose alerts it takes: score, feature or both. Alerts about no column always pass."""
    min_severity: Severity = Severity.WARNING
    all_clear: bool = False
    """Whether it gets a message each period even if there is nothing new."""
    language: LanguageCode | None = None
    """Default: the monitor's."""
    attach_report: bool = False
    """Whether an email carries the period's HTML report."""

    @property
    def name(self) -> str:
        return self.given_name or channel_name(self.url)

    def is_about(self, kind: AlertKind, role: Role | None) -> bool:
        return (self.kinds is None or kind in self.kinds) and (self.roles is None or role in (None, *self.roles))

    def takes(self, kind: AlertKind, role: Role | None, severity: Severity) -> bool:
        return self.is_about(kind, role) and severity.rank >= self.min_severity.rank


def _distinct(channels: tuple[Channel, ...]) -> tuple[Channel, ...]:
    names = [channel.name for channel in channels]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f'two channels are called "{twice}": give each a `name` of its own')
    return channels


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s@?#<>()\"]+", url):
        raise ValueError("expected an address such as https://airflow.example.com/psi")
    return url


class Audience(SettingsBlock):
    notify: Annotated[tuple[Channel, ...], AfterValidator(_distinct)] = ()
    language: LanguageCode = "en"
    """The language of messages."""
    dashboard_url: Annotated[str, AfterValidator(_web_address)] | None = None
    """Where messages link to. Default: PSI_DASHBOARD_URL."""

    def language_of(self, channel: Channel) -> LanguageCode:
        return channel.language or self.language


class NotifySettings(Audience):
    """The top-level keys about messages. They apply to every period, and take no part in its results."""

    heartbeat: str | None = None
    """A URL to call after each good run, usually as ${VARIABLE}. {monitor} in it stands for the monitor's name."""


class DigestSettings(Audience):
    """One scheduled message about every monitor of the folder."""

    cron: str = "0 9 * * 1"
    """When Airflow sends it. Default: Mondays at 09:00."""
    timezone: TimeZone = "UTC"

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, cron: str) -> str:
        if not re.fullmatch(r"[\d*,/-]+ +[\d*,/-]+( +[\w*,/#-]+){3}", cron):
            raise ValueError('expected five cron fields, such as "0 9 * * 1" for Mondays at 09:00')
        return cron

    @model_validator(mode="after")
    def _has_a_channel(self) -> Self:
        if not self.notify:
            raise ValueError("give `notify` a channel to send it to")
        return self
