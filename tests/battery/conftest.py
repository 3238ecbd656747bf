import pytest

from benchmarks.batteries import simulated, trained
from revalue.battery.valuer import PackValuer
from revalue.fields import FACTORS

QUICK = {"epochs": 30, "iterations": 2, "wolves": 4, "search_rows": 300}


@pytest.fixture(scope="session")
def split():
    return simulated(1200, seed=7)


@pytest.fixture(scope="session")
def candidate(split):
    return trained(split[0], **QUICK)


@pytest.fixture(scope="session")
def pack_valuer(candidate):
    return PackValuer(candidate.model)


@pytest.fixture
def packs(split):
    """Ten packs that no model has seen, as a user's file has them."""
    return split[1].dropna(subset="capacity_kwh").head(10)[["date", "battery_type", *FACTORS]].reset_index(drop=True)
