"""Files and forms as they should not be."""

import re

import pytest

from revalue.store.ledger import Ledger

CARS = b"make,model_year,mileage_km\nSkoda,2020,1000\n"


def upload(client, content, name="cars.csv", kind="values", mapping=None):
    files = {"file": (name, content)} | ({"mapping": ("mapping.toml", mapping)} if mapping else {})
    return client.submit("/uploads", files, kind=kind)


@pytest.mark.parametrize(
    ("name", "content", "mapping", "message"),
    [
        ("cars.csv", b"", None, "is empty"),
        ("cars.xlsx", b"not a workbook", None, "Cannot read cars.xlsx"),
        ("cars.parquet", b"PAR1", None, "Cannot read cars.parquet"),
        ("cars.csv", "make,km\nŠkoda,1\n".encode("cp1252"), None, "encoding"),
        ("cars.csv", b"make,colour\nSkoda,red\n", None, "No column is read as mileage_km"),
        ("cars.csv", CARS, b"[colums]", "colums: unknown key"),
        ("cars.csv", CARS, b'[catalogue]\nfile = "../../secret"', "catalogue"),
        ("cars.csv", CARS, b"\xff\xfe", "not valid UTF-8"),
    ],
)
def test_a_bad_file_is_explained_in_its_preview(person, site, name, content, mapping, message):
    client = person("analyst")
    preview = upload(client, content, name, mapping=mapping)
    assert message in preview.text and str(site.home) not in preview.text
    pressed = client.submit(preview.url.path, start="yes")
    assert pressed.url.path == preview.url.path and 'role="alert"' in pressed.text


@pytest.mark.parametrize("name", ["../../revalue.toml", "..", "a\\b\\" + "长" * 200 + ".csv", "--home=x.csv"])
def test_a_files_name_cannot_leave_its_folder_or_pass_for_an_option(person, site, name):
    assert upload(person("analyst"), CARS, name).status_code == 200
    (kept,) = site.database.folder.glob("jobs/*/input/*")
    assert kept.read_bytes() == CARS and not kept.name.startswith("-")


def test_an_upload_past_the_limit_is_refused_and_not_kept(person, site, configure):
    configure("[web]\nmax_upload_mb = 1")
    answer = upload(person("analyst"), CARS * 30_000)
    assert answer.status_code == 413 and "the limit is 1 MB" in answer.text
    assert not list(site.database.folder.glob("jobs/*"))


def test_a_sale_is_not_withdrawn_twice_or_during_another_run(person, site):
    client = person("analyst")
    path = re.search(r"/data/sales/-?\d+", client.get("/data").text)[0] + "/withdrawn"
    with site.workspace().writing():
        assert "Another run" in client.submit(path).text
    assert client.submit(path).status_code == 200 and "already withdrawn" in client.submit(path).text
    assert len(Ledger.read(site.workspace().tables).withdrawn_rows) == 1


def test_a_rollback_from_an_old_page_is_refused(person):
    assert person("admin").submit("/models/rollback", live="v2").status_code == 409


@pytest.mark.parametrize("text", ["", "\0", "1e999", "-1", "9999-12-31", "0001-01-01", "48.000", "x" * 300, "'\"<b>"])
def test_no_text_in_any_field_breaks_a_page(person, cars, text):
    client, car = person("admin"), cars.filter(["make", "model", "model_year", "mileage_km"]).iloc[0].to_dict()
    asked = [("/", car | {name: text}) for name in ("model", "registered_on", "date", "km_per_year", "new_price")]
    pages = ("/data", "/data/rejected", "/history", "/market", "/market/movers", "/market/listings", "/models")
    asked += [(page, dict.fromkeys(("q", "by", "deal", "version"), text)) for page in pages]
    for page, query in asked:
        answer = client.get(page, params=query)
        assert answer.status_code < 500 and '"<b>' not in answer.text
