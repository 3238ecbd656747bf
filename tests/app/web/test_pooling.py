from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from revalue.app.web.history import records
from revalue.app.web.pooling import TRUSTED, Pool, stands_alone
from revalue.reading.mapping import Mapping


def test_those_who_wait_are_answered_together_and_a_fault_reaches_only_its_sender():
    pool, release, calls = Pool(), Event(), []

    def work(rows):
        calls.append(sorted(row["n"] for row in rows))
        release.wait()
        return [{"inverse": 1 / row["n"]} for row in rows]

    asked = [("a", 2), ("a", 4), ("a", 5), ("b", 0), ("b", 8)]
    with ThreadPoolExecutor(6) as threads:
        threads.submit(pool.ask, "a", {"n": 1}, work)
        while not calls:
            release.wait(0.001)
        answers = {n: threads.submit(pool.ask, kind, {"n": n}, work) for kind, n in asked}
        while len(pool._waiting) < len(asked):
            release.wait(0.001)
        release.set()
    assert sorted(calls) == [[0], [0, 8], [1], [2, 4, 5], [8]]
    assert isinstance(answers.pop(0).exception(), ZeroDivisionError)
    assert all(answer.result() == {"inverse": 1 / n} for n, answer in answers.items())


@pytest.mark.parametrize("row", [{"Mileage KM": "48.000"}, {"date": "03/04/2024"}, {"make": True}, {"date": 45000}])
def test_a_cell_that_its_neighbours_could_explain_is_not_pooled(row):
    assert not stands_alone(row, Mapping())


def test_a_pooled_car_gets_the_answer_that_it_gets_alone(valuer, cars):
    days = st.dates(pd.Timestamp("2015").date(), pd.Timestamp("2030").date()).map(str)
    cells = {name: st.sampled_from([*cars[name], "Unheard of", "", 8, "8"]) for name in ("make", "model", "trim")}
    cells |= {
        "registered_on": days | days.map(lambda day: day[:7]),
        "date": days,
        "model_year": st.integers(1990, 2030),
    }
    cells |= {"mileage_km": st.integers(-5, 99) | st.floats(0, 4e6), "new_price": st.floats(1, 1e7)}
    cells |= {"km_per_year": st.integers(0, 300_000), "note": st.text(max_size=3)}
    car = st.fixed_dictionaries({name: st.one_of(cell, cell, cell, st.none()) for name, cell in cells.items()})

    @settings(max_examples=12, phases=[Phase.generate])
    @given(st.lists(car, min_size=6, max_size=10), st.sampled_from(["value", "forecast"]))
    def check(rows, method):
        ask = getattr(valuer, method)
        together = records(ask(pd.DataFrame(rows, dtype=object), mapping=TRUSTED))
        for row, pooled in zip(rows, together, strict=True):
            assert stands_alone(row, Mapping())
            (alone,) = records(ask(pd.DataFrame([row], dtype=object)))
            assert pooled == alone | {"rv_ratio": pytest.approx(alone["rv_ratio"])}

    check()
