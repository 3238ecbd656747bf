"""Each page's main task, in Chromium, with the real flows behind it."""

import os
import re
import tomllib

import pandas as pd
import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from revalue import load
from revalue.crawl.browser import FLAGS, find
from revalue.flows.environment import HOST
from revalue.settings.listings import Crawling
from revalue.store.exporting import export
from revalue.store.ledger import Ledger
from revalue.store.snapshot import take_snapshot
from tests.app.web.conftest import MARKUP, PASSWORD

FLOW_SECONDS = 400
UNLABELLED = """return [...document.querySelectorAll('input:not([type=hidden]), select, textarea')]
    .filter((each) => !each.labels.length && !each.ariaLabel).map((each) => each.name)"""


@pytest.fixture(scope="module")
def chromium():
    options = ChromeOptions()
    options.binary_location = find("chromium", Crawling())
    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
    for flag in (*FLAGS, only_loopback, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with Chrome(options, ChromeService(find("chromedriver", Crawling()))) as driver:
        phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
        yield driver


class Tab:
    """Finds controls by their words, as a person does. Each page must fit a phone, and label every control."""

    def __init__(self, driver, url, downloads):
        self.driver, self.url, self.downloads = driver, url, downloads
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})

    def open(self, path):
        self.driver.get(self.url + path)
        return self.checked()

    def checked(self):
        assert self.driver.execute_script(UNLABELLED) == []
        assert self.driver.execute_script("return document.documentElement.scrollWidth") <= 390
        return self

    def until(self, condition, seconds=30):
        return WebDriverWait(self.driver, seconds, 0.05).until(lambda _: condition())

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    @property
    def text(self):
        return self.driver.execute_script("return document.querySelector('main')?.innerText ?? ''")

    def control(self, label):
        words = f'starts-with(normalize-space(), "{label}")'
        return self.driver.find_element(By.XPATH, f'//*[@id=//label[{words}]/@for or @aria-label="{label}"]')

    def fill(self, fields):
        for label, text in fields.items():
            control = self.control(label)
            if control.tag_name == "select":
                Select(control).select_by_visible_text(text)
            else:
                control.clear()
                control.send_keys(str(text))
        return self

    def press(self, words):
        self.driver.execute_script("window.left = true")
        self._named(words).send_keys(Keys.ENTER)
        self.until(lambda: self.driver.execute_script("return !window.left && document.readyState == 'complete'"))
        return self.checked()

    def _named(self, words):
        return self.driver.find_element(By.XPATH, f'//main//*[self::a or self::button][normalize-space()="{words}"]')

    def sign_in(self, name):
        return self.open("/sign-in").fill({"E-mail": f"{name}@example.com", "Password": PASSWORD}).press("Sign in")

    def upload(self, page, kind, file):
        self.open(page).one(f"[value={kind}]").click()
        return self.fill({"File": file}).press("Upload and preview")

    def finished(self):
        """The page must get there by itself."""
        script = "return document.readyState == 'complete' && document.querySelector('#state :not(.running)')"
        self.until(lambda: self.driver.execute_script(script), FLOW_SECONDS)
        return self.checked().text

    def download(self, words):
        self._named(words).click()
        file = self.until(lambda: next(self.downloads.glob("*.csv"), None))
        table = pd.read_csv(file)
        file.unlink()
        return table


@pytest.fixture
def tab(chromium, url, tmp_path):
    yield Tab(chromium, url, tmp_path / "downloads")
    assert [line["message"] for line in chromium.get_log("browser") if line["source"] != "network"] == []
    chromium.get("about:blank")


def amount(text):
    return float(re.sub(r"[^\d.]", "", text))


def test_value_a_car_by_keyboard_and_find_it_in_history(tab, site, cars):
    car = cars.iloc[0]
    tab.sign_in("viewer")
    for name in ("make", "model", "trim"):
        box = tab.control(name.capitalize())
        box.send_keys(car[name][:-1].lower())
        script = f"return [...document.querySelectorAll('#{name}-names li')].map((each) => each.textContent)"
        tab.until(lambda: tab.driver.execute_script(script) == [car[name]])  # noqa: B023
        box.send_keys(Keys.DOWN, Keys.ENTER)
        assert box.get_attribute("value") == car[name]
    tab.fill({"Mileage": "lots"}).press("Value this car")
    assert "Write a plain number" in tab.one("#mileage_km-said").text
    assert "Give this, or the model year" in tab.one("#registered_on-said").text
    tab.fill({"Mileage": "48,000", "First registered": "2022-03"}).press("Value this car")
    asked = pd.DataFrame([{**car[["make", "model", "trim"]], "mileage_km": 48_000, "registered_on": "2022-03"}])
    valuer = load(site.home)
    value = valuer.value(asked)["value"][0]
    assert amount(tab.one(".price").text) == amount(tab.one(".bars tr:last-child").text) == round(value)
    grid = tab.driver.find_elements(By.CSS_SELECTOR, "[aria-label='Residual values'] b")
    assert [amount(cell.get_attribute("textContent")) for cell in grid] == list(valuer.grid(asked)["value"].round())
    assert tab.one(".chart polygon").size["height"] > 20 and car["model"] in tab.control("Comparable sales").text
    assert tab.open("/history").download("Export CSV")[["value", "model_version"]].to_numpy().tolist() == [
        [value, "v1"]
    ]


def test_value_a_small_file_after_correcting_a_unit(tab, site, cars, tmp_path):
    miles = cars.assign(mileage_km=cars["mileage_km"] / 1.609344).rename(columns={"mileage_km": "odometer"})
    miles.to_csv(file := tmp_path / "-my fleet.csv", sep=";", index=False)
    tab.sign_in("analyst").upload("/files", "values", file).fill({"Unit of odometer": "mi"}).press("Value the file")
    assert "The preview is up to date" in tab.text and f"{cars['mileage_km'][0]:,.0f}" in tab.text
    assert "20 of 20" in tab.press("Value the file").finished()
    assert list(tab.download("Download every row")["value"]) == pytest.approx(
        list(load(site.home).value(cars)["value"])
    )
    tab.upload("/files", "values", file)
    assert Select(tab.control("Unit of odometer")).first_selected_option.text == "mi"


def test_a_large_lease_book_runs_as_a_flow(tab, site, flows, simulated, tmp_path):
    book = simulated.tail(600).loc[:, :"region"].assign(term_months=24, contract_rv=lambda rows: rows["price"] * 0.7)
    book.to_parquet(file := tmp_path / "book.parquet")
    tab.sign_in("analyst").upload("/files", "book", file).press("Value the file")
    assert tab.one("progress").is_displayed() and "600 of 600" in tab.finished()
    risk = load(site.home).portfolio(book).summary
    assert f"{abs(risk['tail_loss'][0]):,.0f}" in tab.control("Risk by scenario").get_attribute("textContent")
    assert list(tab.download("Download the risk tables")["tail_loss"]) == list(risk["tail_loss"])
    assert [(run.job, run.state) for run in site.workspace().runs.all()] == [("value file", "done")]


def test_the_market_shows_its_index_movers_and_deals(tab, site):
    workspace = site.workspace()
    mover = {
        "make": MARKUP,
        "model": "M",
        "trim": "T",
        "model_year": 2020.0,
        "km_per_year": 1e4,
        "previous_value": 100.0,
    }
    mover |= {"value": 90.0, "change": -0.1, "market": -4.0, "ageing": -1.0, "model_change": -5.0}
    pd.DataFrame([mover]).to_parquet(workspace.versions.root / "v1" / "movers.parquet")
    listings = {"id": ["1", "2"], "source": "site", "make": ["Cheap", "Dear"], "price": [80.0, 130.0], "value": 100.0}
    listings |= {"deal": ["great", "overpriced"], "url": ["javascript:alert(1)", "https://example.com/2"], "note": None}
    workspace.tables.replace("repricings", pd.DataFrame(listings))
    tab.sign_in("viewer").open("/market").press("Fuel")
    assert re.search(rf"Whole market\s+{workspace.versions.table('v1', 'index')['index'].iloc[-1]:.1f}", tab.text)
    assert "Diesel" in tab.control("Changes in the index").text
    assert MARKUP in tab.press("Big movers").text and "−10.0%" in tab.text
    assert re.search("(?s)Cheap.*Great.*Dear", tab.press("Listings").text)
    assert [link.get_attribute("href") for link in tab.driver.find_elements(By.LINK_TEXT, "Advert")] == [
        listings["url"][1]
    ]
    assert "Cheap" not in tab.fill({"Deal": "Overpriced"}).press("Search").text


def test_price_a_pack_and_a_file_of_them(tab, site, packs, tmp_path):
    valuer = load(site.home, asset="battery")
    tab.sign_in("analyst").open("/batteries").fill({"Capacity": "77 kWh", "Health": "81%"}).press("Price this pack")
    value = valuer.value(pd.DataFrame({"capacity_kwh": [77], "health": 0.81}))["value"][0]
    assert amount(tab.one(".price").text) == pytest.approx(value, abs=0.5) and "A typical pack" in tab.text
    packs.to_csv(file := tmp_path / "packs.csv", index=False)
    assert "5 of 5" in tab.fill({"File": file}).press("Upload and preview").press("Value the file").finished()
    assert list(tab.download("Download every row")["value"]) == list(valuer.value(packs)["value"])


def test_withdraw_one_sale_and_undo_it(tab, site):
    workspace = site.workspace()

    def is_trained_on():
        return "marked" in set(take_snapshot(workspace.tables, workspace.settings).sales["id"])

    tab.sign_in("analyst").open("/data").fill({"Search": "MARKED"}).press("Search")
    assert MARKUP in tab.text and "1 to 1 of 1" in tab.text
    tab.press("Open").fill({"Reason": "a test drive"}).press("Withdraw this sale")
    assert not is_trained_on() and "a test drive" in tab.press("Withdrawn").text
    tab.press("Open to undo").press("Undo the withdrawal")
    acts = [(event.action, event.by) for event in Ledger.read(workspace.tables).events[1:]]
    assert is_trained_on() and acts == [("withdrawn", "analyst@example.com"), ("reinstated", "analyst@example.com")]


def test_load_sales_add_one_and_retrain(tab, site, flows, simulated, tmp_path):
    month = simulated[-1300:-1200].astype({"price": object})
    month.iloc[3, month.columns.get_loc("price")] = "call us"
    month.to_csv(file := tmp_path / "month.csv", index=False)
    assert "1 cannot be read" in tab.sign_in("analyst").upload("/data/upload", "sales", file).text
    assert re.search(r"Added\s+99", tab.press("Load the file").finished())
    assert re.search(r"month\.csv\s+5\s.*call us", tab.press("See rejected rows").text)
    sale = {"ID": "by-hand", "Date": "2025-04-02", "Price": "-5", "Mileage": 60_000, "Model year": 2021}
    assert "Give a number from" in tab.press("Add a sale").fill(sale).press("Add this sale").text
    assert re.search(r"Added\s+1\b", tab.fill({"Price": 12_500}).press("Add this sale").finished())
    assert export(site.workspace(), "sales").set_index("id").loc["by-hand", "price"] == 12_500
    assert "Version v3" in tab.press("Go on to retrain").press("Start a retrain").finished()
    assert site.workspace().versions.record("v3").by == "analyst@example.com"


def test_approve_a_held_model_then_roll_back(tab, site):
    tab.sign_in("admin").open("/models").press("v2").fill({"Reason": "--the fall is real"}).press("Approve")
    assert "v2 is live" in tab.finished()
    assert "v1 is live" in tab.press("Open it under Models").press("Roll back to v1").finished()
    changes = [(change.version, change.by, change.reason) for change in site.workspace().versions.pointer.changes[1:]]
    assert changes == [("v2", "admin@example.com", "--the fall is real"), ("v1", "admin@example.com", "")]
    tab.open("/models").press("Read the report")
    assert tab.one("h1").text == "Report of v1"


def test_settings_are_checked_then_saved_with_the_files_comments(tab, site):
    path = site.home / "revalue.toml"
    before = path.read_text()
    tab.sign_in("admin").open("/settings").fill({"Max median error": 7, "Layers": "8, 0"}).press("Save settings")
    assert "less than or equal to 1" in tab.one("[id='gate.max_median_error-said']").text
    assert "greater than or equal to 1" in tab.one("[id='battery.layers-said']").text and path.read_text() == before
    tab.fill({"Max median error": 0.2, "Layers": "8, 4", "Approval": "true"}).press("Save settings")
    saved = {"gate": {"max_median_error": 0.2}, "battery": {"layers": [8, 4]}, "publish": {"approval": True}}
    assert tomllib.loads(path.read_text()) == {"threads": 1} | saved and "# Our own note" in path.read_text()


def test_ask_to_join_be_approved_and_make_a_token(tab, site):
    tab.open("/").press("Ask for an account").fill({"E-mail": "new@example.com", "New password": PASSWORD})
    assert "This account is waiting" in tab.press("Send the request").sign_in("new").text
    tab.sign_in("admin").open("/people").fill({"Role of new@example.com": "Analyst"}).press("Approve")
    tab.sign_in("new").open("/account").fill({"Name": "pricing desk"}).press("Make a token")
    token = site.accounts.credential("token", secret := tab.one("#secret").text)
    assert (token.user.email, token.user.role) == ("new@example.com", "analyst")
    tab.press("Revoke")
    assert site.accounts.credential("token", secret) is None
