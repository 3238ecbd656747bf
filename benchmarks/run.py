"""Run the benchmarks in turn, print each one's table and keep it under build/bench."""

import argparse
from importlib import import_module

from benchmarks.splits import ROOT

BENCHMARKS = (
    *("accuracy", "flow", "robustness", "forecasts", "simulation", "replays", "unattended"),
    *("crawling", "repricing", "stale", "repricing_speed", "titles"),
    *("studies", "batteries", "battery_speed", "units", "real_files"),
    *("scale", "monthly_load", "valuing_speed", "serving", "commands"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=BENCHMARKS, help=", ".join(BENCHMARKS))
    parser.add_argument("--full", action="store_true", help="add AutoGluon and the paper's recipe")
    options = parser.parse_args()
    folder = ROOT / "build" / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        table = import_module(f"benchmarks.{name}").measure(options.full)
        table.to_csv(folder / f"{name}.csv", index=False)
        print(f"\n{name}\n{table.to_string(index=False, float_format='{:.3f}'.format, na_rep='')}", flush=True)


if __name__ == "__main__":
    main()
