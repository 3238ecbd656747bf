import io
import json
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pandas as pd
import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from revalue import load
from revalue.fields import BATTERY, VEHICLE
from revalue.store.publishing import promote
from tests.app.web.conftest import MARKUP

FUZZ = settings(suppress_health_check=list(HealthCheck), phases=[Phase.generate], max_examples=15)


@pytest.fixture
def api(app, bearer):
    return TestClient(app, "http://testserver/api/v1", headers=bearer)


@pytest.fixture
def rows(cars):
    return json.loads(cars.to_json(orient="records", date_format="iso"))


@pytest.mark.parametrize(
    ("route", "method", "options"),
    [
        ("values", "value", {"level": 0.9, "as_of": "2025-06-01"}),
        ("forecasts", "forecast", {"months": 24, "km_per_year": 20_000, "scenario": "downside"}),
        ("grids", "grid", {"terms": [12, 36], "km_per_year": [15_000], "rate": 0.06}),
    ],
)
def test_the_api_gives_the_engines_rows(api, site, cars, rows, route, method, options):
    expected = getattr(load(site.home), method)(cars, **options)
    found = pd.DataFrame(api.post(route, json=rows, params=options).json())
    assert list(found) == list(expected)
    numbers = ["value", "value_low", "value_high", "rv_ratio"]
    assert found[numbers].equals(expected[numbers]) and found["note"].equals(expected["note"])
    assert found["valued_on"].equals(expected["valued_on"].dt.strftime("%Y-%m-%d"))


def test_one_car_or_many_and_no_row_is_dropped(api, rows):
    odd = rows[1] | {"id": 2**60 + 1, "mileage_km": "lots", "value": "mine"}
    first, second = api.post("values", json=[rows[0], odd]).json()
    assert api.post("values", json=rows[0]).json() == {name: first[name] for name in first if name != "input_value"}
    assert (second["id"], second["input_value"], second["value"]) == (2**60 + 1, "mine", None)
    assert "cannot read mileage_km 'lots'" in second["note"]
    assert api.post("values", json=[]).json() == []
    explained, unexplained = api.post("explanations", json=[rows[0], odd]).json()
    assert sum(explained["parts"].values()) == pytest.approx(first["value"]) and explained["comparables"]
    assert (unexplained["value"], unexplained["parts"]) == (None, {})


def test_packs_are_priced_as_the_engine_prices_them(api, site, packs):
    found = pd.DataFrame(api.post("batteries", json=packs.to_dict("records")).json())
    assert found["value"].equals(load(site.home, asset="battery").value(packs)["value"].reset_index(drop=True))
    assert list(found.filter(like="reason_").sum(axis=1)) == pytest.approx(list(found["value"]))


def test_a_batch_in_another_unit_is_refused_unless_its_sender_vouches_for_it(api, rows):
    thousands = [row | {"new_price": row["new_price"] / 1000} for row in rows]
    for route in ("values", "forecasts", "grids", "explanations"):
        assert "trust_units" in api.post(route, json=thousands).json()["detail"]
        assert api.post(f"{route}?trust_units=true", json=thousands).status_code == 200


def test_the_price_database_is_filtered_and_paged(api, site):
    table = site.workspace().versions.table("v1", "values")
    wanted = table[table["model"] == table["model"][0]]
    found = api.get("prices", params={"model": table["model"][0].upper(), "offset": 1, "limit": 2}).json()
    assert (found["total"], [row["value"] for row in found["rows"]]) == (len(wanted), list(wanted["value"][1:3]))
    assert api.get("prices?version=v2").status_code == 404  # it is held, so partners may not see it


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("values", '[{"make": "x"}]', 422, "no column for mileage_km"),
        ("values", '[{}, {"mileage_km": {"a": 1}}]', 422, "Row 2, mileage_km"),
        ("values", '[{"mileage_km": NaN}]', 422, "Row 1, mileage_km"),
        ("values", '[{"make": "\\ud800"}]', 422, "Row 1, make"),
        ("values", "[1]", 422, "JSON list of objects"),
        ("values", "[{", 422, "JSON decode error"),
        ("values", "[" * 100_000, 400, "parsing the body"),
        ("values", "[" + "{}," * 10_000 + "{}]", 413, "the limit is 10,000"),
        ("values", " " * (21 << 20), 413, "the limit is 20 MB"),
        ("values?level=2", "[]", 422, "query.level"),
        ("forecasts?scenario=doom", '{"make": "x"}', 422, "Unknown scenario 'doom'"),
        ("grids", "[" + "{}," * 400 + "{}]", 413, "the limit is 400"),
    ],
    ids=range(12),
)
def test_bad_input_is_named(api, route, body, status, message):
    answer = api.post(route, content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True), answer.text


def test_schemathesis_finds_no_fault(url, bearer, packs):
    schema = schemathesis.openapi.from_url(f"{url}/openapi.json")
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == 7
    for operation in operations:

        @FUZZ
        @given(st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode))
        def call(case):
            answer = case.call(headers=bearer)
            case.validate_response(answer, [not_a_server_error, status_code_conformance, response_schema_conformance])

        call()


def test_any_cells_in_a_real_car_get_an_answer(api, rows, packs):
    """Random bodies seldom get past the check for a mileage and an age; these do."""
    dates = st.dates().map(str)
    cells = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e300, 1e300) | st.text() | dates
    changes = st.lists(
        st.dictionaries(st.sampled_from([*VEHICLE, *BATTERY, "value", "note"]), cells, max_size=4), max_size=3
    )

    @settings(FUZZ, max_examples=40)
    @given(st.sampled_from(["values", "forecasts", "grids", "explanations", "batteries"]), changes)
    def call(route, changes):
        answer = api.post(route, json=[rows[0] | {"capacity_kwh": 77, "health": 0.8} | change for change in changes])
        assert answer.status_code == 422 or len(answer.json()) == len(changes) * (25 if route == "grids" else 1)
        statuses.append(answer.status_code)

    statuses = []
    call()
    assert statuses.count(200) > len(statuses) / 2


def test_a_misspelt_option_is_refused(api, rows):
    answer = api.post("forecasts", params={"term_months": 12}, json=rows)
    assert answer.status_code == 422 and "no option 'term_months'. This route takes: months" in answer.text


def test_a_promotion_under_load_drops_no_request(url, site, bearer, rows):
    done, car = Event(), rows[0] | {"date": "2026-06-01"}

    def ask():
        with httpx.Client(base_url=url, headers=bearer, trust_env=False) as client:
            answers = [client.post("/api/v1/values", json=car)]
            while not done.is_set():
                answers.append(client.post("/api/v1/values", json=car))
            return [*answers, client.post("/api/v1/values", json=car)]

    with ThreadPoolExecutor() as pool:
        askers = [pool.submit(ask) for _ in range(2)]
        while not site.history.count([]):
            assert not done.wait(0.02)
        promote(site.workspace(), "v2", "")
        done.set()
    answers = [answer.raise_for_status().json() for asker in askers for answer in asker.result()]
    expected = {(name, load(site.home, name).value(pd.DataFrame([car]))["value"][0]) for name in ("v1", "v2")}
    assert {(row["model_version"], row["value"]) for row in answers} == expected
    assert answers[-1]["model_version"] == "v2" and site.history.count([]) == len(answers)


def test_a_broken_settings_file_stops_no_quote(api, configure, rows, person):
    before = api.post("values", json=rows[0]).json()
    configure("[gate]\nmax_eror = 1")
    assert api.post("values", json=rows[0]).json() == before
    assert "gate.max_eror: unknown key" in person("viewer").get("/").text


def test_history_keeps_text_as_text_and_viewers_see_only_their_own(api, person, rows):
    api.post("values", json=rows[0] | {"make": MARKUP})
    analyst = person("analyst")
    page = analyst.get("/history").text
    assert "token partner" in page and "&lt;img" in page and "<img src=x" not in page
    exported = {ending: analyst.get(f"/history/quotes.{ending}?first=&last=").content for ending in ("csv", "xlsx")}
    (csv,), (sheet,) = (read(io.BytesIO(exported[ending])).to_dict("records") for ending, read in READERS.items())
    assert csv["subject"].startswith(f"'{MARKUP}") and sheet["subject"].startswith(MARKUP)
    assert csv["model_version"] == "v1" and json.loads(csv["inputs"])["mileage_km"] == rows[0]["mileage_km"]
    assert "No quotes" in person("viewer").get("/history").text
    assert "No quotes" in analyst.get("/history?last=2020-01-01").text


READERS = {"csv": pd.read_csv, "xlsx": lambda file: pd.read_excel(file, engine="calamine")}
