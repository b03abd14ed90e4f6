"""The simulated data. Periods are numbered back from the latest, so the story is the same on any day."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from psi_core.periods import Schedule
from psi_core.stats.alert_kinds import AlertKind

Columns = dict[str, Any]

_COUNTRIES = "GB US DE FR ES IT NL IE PL SE PT BE AT DK CH FI CZ GR RO HU CA AU JP SG NZ IN BR MX ZA KR".split()  # noqa: SIM905


@dataclass(frozen=True)
class Incident:
    story: str
    column: str
    kind: AlertKind
    periods_ago: range
    """The periods in which it should raise an alert. The latest complete period is 0."""


@dataclass(frozen=True)
class Book:
    name: str
    schedule: Schedule
    time_column: str
    baseline_periods: int
    judged_periods: int
    simulate: Callable[[np.random.Generator, int], Columns]
    incidents: tuple[Incident, ...]


_SCORE_SHIFT = Incident("an app release shifts the score", "risk_score", AlertKind.DRIFT, range(2))
_MORE_FLAGS = Incident("the same release floods the review queue", "risk_score", AlertKind.CUTOFF, range(2))
_BROKEN_FEED = Incident(
    "the device feed breaks for three weeks", "device_age_days", AlertKind.MISSING_RATE, range(7, 10)
)
_NEW_COUNTRY = Incident("payments start to come from a new country", "country", AlertKind.NEW_CATEGORY, range(1))
_TWICE = Incident("a retry sends forty payments twice", "payment_id", AlertKind.QUALITY, range(4, 5))
_SLOW_DRIFT = Incident("debt creeps up month by month", "debt_to_income", AlertKind.DRIFT, range(4))
_MORE_DECLINES = Incident("that debt declines more applicants", "credit_score", AlertKind.CUTOFF, range(4))
_MONTHS_TO_DEFAULT = 3
_WEAKER_MODEL = Incident(
    "the scorecard stops telling good loans from bad", "credit_score", AlertKind.PERFORMANCE, range(3, 4)
)


def _pick(random: np.random.Generator, rows: int, weights: Mapping[Any, float]) -> Any:
    shares = np.array(list(weights.values()), float)
    return random.choice(list(weights), rows, p=shares / shares.sum())


def _payments(random: np.random.Generator, ago: int) -> Columns:
    rows = int(random.integers(5_500, 6_500))
    channel = _pick(random, rows, {"app": 45, "web": 35, "store": 20})
    shifted = (channel == "app") & (ago in _SCORE_SHIFT.periods_ago)
    countries = {code: rank**-1.2 for rank, code in enumerate(_COUNTRIES, 1)}
    if ago in _NEW_COUNTRY.periods_ago:
        countries["MT"] = 0.075 * sum(countries.values())
    gaps = 0.35 if ago in _BROKEN_FEED.periods_ago else 0.02
    ids = 10_000 * (100 - ago) + np.arange(rows)
    if ago in _TWICE.periods_ago:
        ids[-40:] = ids[:40]
    return {
        "payment_id": ids,
        "risk_score": np.where(shifted, random.beta(5, 4, rows), random.beta(2, 6, rows)).round(4),
        "channel": channel,
        "amount": random.lognormal(3.6, 1.1, rows).round(2),
        "txn_count_24h": random.poisson(1.8, rows),
        "device_age_days": np.where(random.random(rows) < gaps, np.nan, random.gamma(2, 200, rows).round()),
        "country": _pick(random, rows, countries),
        "merchant_type": _pick(random, rows, {"grocery": 30, "retail": 28, "dining": 20, "travel": 12, "digital": 10}),
        "card_present": channel == "store",
    }


def _loans(random: np.random.Generator, ago: int) -> Columns:
    rows = int(random.integers(3_800, 4_200))
    creep = 0.075 * max(12 - ago, 0)
    from_bureau = random.normal(0, 15, rows)  # An input of the scorecard that is not monitored.
    features = {
        "annual_income": random.lognormal(10.8, 0.5, rows).round(-2),
        "debt_to_income": (60 * random.beta(3 + creep, 7, rows)).round(1),
        "months_since_arrears": np.where(random.random(rows) < 0.6, -999, random.integers(1, 73, rows)),
        "term_months": _pick(random, rows, {24: 20, 36: 50, 60: 30}),
        "purpose": _pick(random, rows, {"consolidation": 45, "car": 20, "home": 20, "education": 8, "wedding": 7}),
        "housing": _pick(random, rows, {"rent": 40, "mortgage": 45, "own": 15}),
    }
    points = (
        40 * np.log(features["annual_income"] / 50_000)
        - 4 * features["debt_to_income"].clip(16, 32)
        + np.where(features["months_since_arrears"] < 0, 0, features["months_since_arrears"] - 90)
        - 20 * (features["housing"] == "rent")
    )
    score = (790 + points + from_bureau).clip(300, 850).round()
    risk = (600 - score) / 35 - 0.8
    if ago <= _WEAKER_MODEL.periods_ago[-1]:
        risk = 0.55 * risk - 1.25
    defaulted = random.random(rows) < 1 / (1 + np.exp(-risk))
    # A declined applicant has no loan to default on.
    is_known = (score >= 610) & (ago >= _MONTHS_TO_DEFAULT)
    return {"credit_score": score, **features, "defaulted": np.where(is_known, defaulted, np.nan)}


BOOKS = (
    Book(
        "demo_payments",
        Schedule.WEEKLY,
        "scored_at",
        12,
        20,
        _payments,
        (_SCORE_SHIFT, _MORE_FLAGS, _BROKEN_FEED, _NEW_COUNTRY, _TWICE),
    ),
    Book("demo_loans", Schedule.MONTHLY, "applied_at", 6, 12, _loans, (_SLOW_DRIFT, _MORE_DECLINES, _WEAKER_MODEL)),
)
