"""The one result type of every health check, and the verdict that they add up to."""

from collections.abc import Iterable
from typing import Literal

from revalue.settings.strict import Strict

Outcome = Literal["passed", "alert", "held", "failed", "not run"]
Status = Literal["passed", "held", "refused"]


class Check(Strict):
    name: str
    outcome: Outcome
    detail: str
    value: float | None = None


def judged(name: str, passed: bool, detail: str, value: float | None = None) -> Check:
    return Check(name=name, outcome="passed" if passed else "failed", detail=detail, value=value)


def not_run(name: str, why: str) -> Check:
    return Check(name=name, outcome="not run", detail=why)


def verdict(checks: Iterable[Check]) -> Status:
    outcomes = {check.outcome for check in checks}
    return "refused" if "failed" in outcomes else "held" if "held" in outcomes else "passed"
