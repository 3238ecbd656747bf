"""Simulated sales of retired packs: a share of the metals' worth, plus what a second life would earn."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtr

METALS = ["nickel_price", "cobalt_price", "manganese_price", "lithium_price"]
# By type: rated kWh, then kg a kWh of each metal. Larger packs are newer, and richer in nickel.
TYPES = {
    "NMC111-67": (67, 0.39, 0.39, 0.37, 0.139),
    "NMC532-77": (77, 0.55, 0.22, 0.31, 0.131),
    "NMC622-85": (85, 0.64, 0.21, 0.20, 0.126),
    "NMC811-94": (94, 0.75, 0.09, 0.09, 0.111),
    "NCA-100": (100, 0.76, 0.14, 0.00, 0.112),
}
# The mean and standard deviation of each series in the paper's Table 5. Metals are in dollars a kg.
SERIES = {
    "nickel_price": (42.6, 3.7),
    "cobalt_price": (37.1, 0.5),
    "manganese_price": (18.3, 0.5),
    "lithium_price": (91.7, 1.0),
    "retired_quantity": (3600, 1250),
    "new_price_index": (-0.4, 2.0),
    "retired_price_index": (-0.1, 2.1),
}
MARKET_MEMORY_DAYS = 30
# Quantiles of the 270 retired cells that PulseBat measured (Tao and others, 2024), capped at 1.
HEALTH = {0: 0.519, 0.02: 0.591, 0.05: 0.642, 0.1: 0.694, 0.25: 0.803, 0.5: 0.872, 0.75: 0.907, 0.9: 0.995, 1: 1.0}
PAYABLE_SHARE = 0.24  # of the metals' worth; the rest pays for dismantling and refining
HANDLING, DEFORMED_HANDLING, REPURPOSING = 60, 80, 150  # dollars a pack
DEFORMED = 5  # the wear grade that rules out reuse, and makes the pack dangerous goods
END_OF_SECOND_LIFE = 0.65
SECOND_LIFE_RATE = 25  # dollars for each kWh that can still fade


def market(days: int, random: np.random.Generator) -> pd.DataFrame:
    """Daily series that wander about their means. The two price indices move together."""
    memory, run_in = np.exp(-1 / MARKET_MEMORY_DAYS), 5 * MARKET_MEMORY_DAYS
    steps = random.normal(0, np.sqrt(1 - memory**2), (days + run_in, len(SERIES)))
    walks = pd.DataFrame(lfilter([1], [1, -memory], steps, axis=0)[run_in:], columns=list(SERIES))
    walks["retired_price_index"] = 0.6 * walks["new_price_index"] + 0.8 * walks["retired_price_index"]
    mean, deviation = np.array(list(SERIES.values())).T
    levels = (mean * np.exp(walks * deviation / mean)).where(np.broadcast_to(mean > 0, walks.shape))
    return levels.fillna(mean + walks * deviation).round(2).round({"retired_quantity": 0})


def true_value(packs: pd.DataFrame, balance: np.ndarray | float = 1) -> pd.Series:
    """`balance` is how evenly the cells have aged, which only a buyer's test shows."""
    kg_a_kwh = np.array([TYPES[name][1:] for name in packs["battery_type"]]).reshape(-1, len(METALS))
    deformed = packs["wear"] >= DEFORMED
    metals = PAYABLE_SHARE * packs["capacity_kwh"] * (kg_a_kwh * packs[METALS]).sum(axis=1)
    # Many cycles, great age and repairs each bring the cells' sudden decline nearer.
    trust = np.exp(-(packs["cycles"] - 5000) / 15_000 - (packs["service_hours"] - 34_000) / 90_000)
    trust *= 0.96 ** packs["repairs"] * 0.97 ** (packs["wear"] - 1) * ~deformed
    spare_kwh = packs["capacity_kwh"] * (packs["health"] - END_OF_SECOND_LIFE)
    second_life = SECOND_LIFE_RATE * (1 + packs["new_price_index"] / 100) * spare_kwh * trust * balance
    worth = metals - HANDLING - DEFORMED_HANDLING * deformed + (second_life - REPURPOSING).clip(lower=0)
    glut = packs["retired_quantity"] / SERIES["retired_quantity"][0]
    return worth * (1 + packs["retired_price_index"] / 100) * glut**-0.1


def retired_packs(
    rows: int, months: int = 36, start: str = "2023-01", seed: int = 0, fault_share: float = 0.002
) -> pd.DataFrame:
    """`fault_share` of the prices are mistyped; twice as many rows are repeated, and as many again lack a capacity."""
    first = np.datetime64(start, "M")
    days = np.arange(first, first + months, dtype="datetime64[D]")
    series, random = market(len(days), np.random.default_rng([seed, 2])), np.random.default_rng([seed, 3])
    day, kind = np.sort(random.integers(0, len(days), rows)), random.choice(list(TYPES), rows)
    used = random.normal(size=rows)

    def rank(link: float) -> np.ndarray:
        """Uniform, and correlated by `link` with how hard the pack was used."""
        return ndtr(link * used + np.sqrt(1 - link**2) * random.normal(size=rows))

    packs = pd.DataFrame(
        {
            "id": np.char.add(f"B{seed}-", np.arange(1, rows + 1).astype(str)),
            "date": days[day].astype("datetime64[s]"),
            "battery_type": kind,
            "capacity_kwh": np.array([TYPES[name][0] for name in kind]) + random.integers(-2, 3, rows),
            "service_hours": (34_000 + 11_500 * rank(0.7)).round(),
            "cycles": (5000 + 5000 * rank(0.85)).round(),
            "wear": 1 + np.digitize(rank(0.5), [0.35, 0.6, 0.78, 0.9]),
            "repairs": np.digitize(rank(0.4), [0.25, 0.45, 0.65, 0.82, 0.93]),
            "health": np.interp(rank(-0.7), list(HEALTH), list(HEALTH.values())),
        }
    ).join(series.iloc[day].reset_index(drop=True))
    value = true_value(packs)
    paid = true_value(packs, random.lognormal(0, 0.1, rows)) * np.exp(0.025 * random.standard_t(7, rows))
    slip = np.where(random.random(rows) < fault_share, random.choice([0.5, 10], rows), 1)
    packs.insert(2, "price", (paid * slip).round(2))
    packs = packs.assign(
        health=(packs["health"] + random.normal(0, 0.01, rows)).clip(upper=1).round(3),  # as the pack reports it
        capacity_kwh=packs["capacity_kwh"].mask(random.random(rows) < 2 * fault_share),
        true_value=value.round(2),
        true_error=slip != 1,
    )
    repeated = random.random(rows) < 2 * fault_share
    return (
        packs.iloc[np.maximum(np.arange(rows) - repeated, 0)].assign(id=packs["id"].to_numpy()).reset_index(drop=True)
    )
