"""Who may do what, and how they come to be let in."""

import re
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.routing import iter_route_contexts
from sqlalchemy import make_url

from revalue import InputError
from revalue.app.web.database import ROLES, Base
from revalue.app.web.main import create_app
from revalue.app.web.site import Site
from revalue.flows.environment import HOST
from revalue.store.workspace import Workspace
from tests.app.web.conftest import PASSWORD
from tests.servers import mailbox

LEAST_ROLE = {
    None: "GET /healthz, GET /openapi.json, GET /sign-in, POST /sign-in, GET /register, POST /register, GET /forgot, "
    "POST /forgot, GET /reset/{secret}, POST /reset/{secret}",
    "viewer": "GET /, GET /names/{field}, GET /market, GET /market/movers, GET /market/listings, GET /batteries, "
    "GET /models, GET /models/{version}/report, GET /history, GET /history/quotes.{ending}, GET /account, "
    "POST /account/password, POST /account/tokens, POST /account/tokens/{number}/revoke, POST /sign-out",
    "analyst": "GET /files, POST /uploads, GET /uploads/{name}, POST /uploads/{name}, GET /jobs/{name}, "
    "GET /jobs/{name}/progress, GET /jobs/{name}/{which}, GET /data, GET /data/withdrawn, GET /data/rejected, "
    "GET /data/upload, GET /data/new, POST /data/new, GET /data/sales/{key}, POST /data/sales/{key}/{action}, "
    "POST /data/batches/{name}/{verb}, POST /models/retrain",
    "admin": "GET /settings, POST /settings, GET /people, POST /people/{action}, POST /models/{version}/promote, "
    "POST /models/rollback",
}
PAGES = {route: role for role, routes in LEAST_ROLE.items() for route in routes.split(", ")}


def routes(app):
    found = iter_route_contexts(app.routes)
    return {f"{method} {route.path}" for route in found for method in (route.methods or set()) - {"HEAD"}}


def outcome(client, route, **options):
    method, path = re.sub("{.*?}", "1", route).split()
    answer = client.request(method, path, follow_redirects=False, **options)
    assert answer.status_code < 500
    if answer.headers.get("location", "").startswith("/sign-in"):
        return "sent to sign in"
    return "forbidden" if "This needs the" in answer.text else "no token" if "has expired" in answer.text else "let in"


@pytest.mark.parametrize("role", [None, *ROLES])
def test_every_route_against_every_role(app, person, bearer, role):
    """Posts carry no CSRF token, so one that gets past its role must stop at that."""
    api = {route for route in routes(app) if " /api/" in route}
    assert routes(app) - api == set(PAGES)
    client, rank = person(role), [None, *ROLES].index
    for route, least in PAGES.items():
        allowed = "no token" if route.startswith("POST") or "reset" in route else "let in"
        expected = allowed if rank(role) >= rank(least) else "forbidden" if role else "sent to sign in"
        assert outcome(client, route, headers=bearer) == expected, route
    for route in api:
        for headers in ({}, {"Authorization": "Bearer rv_wrong"}):
            answer = client.request(*route.split(), content="{", headers=headers | {"Content-Type": "application/json"})
            assert answer.status_code == 401, route


def test_the_public_get_the_look_up_alone_at_a_limited_rate(person, configure, cars):
    configure("[web]\npublic_lookup = true\npublic_quotes_per_minute = 2")
    anyone, car = person(), cars.filter(["make", "model", "registered_on", "mileage_km"]).astype(str).iloc[0].to_dict()
    opened = {route for route, least in PAGES.items() if least and outcome(anyone, route) != "sent to sign in"}
    assert opened == {"GET /", "GET /names/{field}"}
    first, _, third = (anyone.get("/", params=car) for _ in range(3))
    assert "Depreciation" in first.text and "Comparable sales" not in first.text
    assert third.status_code == 429 and 0 < int(third.headers["retry-after"]) <= 60
    assert "Comparable sales" in person("viewer").get("/", params=car).text


def test_sign_in_attempts_are_limited(person):
    client = person()
    for _ in range(10):
        assert "do not match" in client.sign_in("Viewer@example.com", "not the password").text
    assert client.sign_in("viewer@example.com").status_code == 429
    assert not client.is_signed_in and person("admin").is_signed_in


@pytest.mark.parametrize("target", ["//example.com", "/\\example.com", "https://example.com", "/\t/example.com"])
def test_signing_in_leads_only_to_this_site(person, target):
    path = str(httpx.URL("/sign-in", params={"next": target}))
    assert person().submit(path, email="viewer@example.com", password=PASSWORD).url == "http://testserver/"


def test_a_session_ends_on_the_server(site, person):
    client, copy = person("viewer"), person()
    copy.cookies = dict(client.cookies)
    assert copy.is_signed_in
    client.submit("/sign-out")
    assert not copy.is_signed_in
    old = site.accounts.issue("session", site.accounts.named("viewer@example.com"), timedelta(seconds=-1))
    assert site.accounts.credential("session", old) is None


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(person):
    here, there, new = person("viewer"), person("viewer"), "a brand new password"
    assert "not your password" in here.submit("/account/password", current="wrong", password=new).text
    assert there.is_signed_in
    here.submit("/account/password", current=PASSWORD, password=new)
    assert here.is_signed_in and not there.is_signed_in and there.sign_in("viewer@example.com", new).url.path == "/"


def test_a_disabled_user_loses_sessions_and_tokens(site, person):
    viewer, admin = person("viewer"), person("admin")
    secret = re.search('id="secret">(.*?)<', viewer.submit("/account/tokens", name="mine").text)[1]
    headers = {"Authorization": f"Bearer {secret}"}
    assert person().get("/api/v1/model", headers=headers).status_code == 200
    assert person("analyst").submit(f"/account/tokens/{site.accounts.tokens()[0].id}/revoke").status_code == 404
    admin.submit("/people/disable", email="viewer@example.com")
    assert not viewer.is_signed_in and person().get("/api/v1/model", headers=headers).status_code == 401
    assert admin.submit("/people/disable", email="admin@example.com").status_code == 422
    stored = b"".join(file.read_bytes() for file in site.database.folder.glob("web.db*"))
    assert secret.encode() not in stored and PASSWORD.encode() not in stored


def test_registering_a_known_address_changes_and_reveals_nothing(person):
    known, new = (
        person().submit("/register", email=f"{name}@example.com", password="x" * 12) for name in ("admin", "n")
    )
    assert "Thank you" in known.text and "Thank you" in new.text and person("admin").is_signed_in
    assert "This account is waiting" in person().sign_in("n@example.com", "x" * 12).text
    person("admin").submit("/people/decline", email="n@example.com")
    assert "do not match" in person().sign_in("n@example.com", "x" * 12).text
    assert "needs 12 to 200" in person().submit("/register", email="m@example.com", password="short").text


def test_a_password_is_recovered_by_mail_once(site, person, configure):
    earlier, client = person("viewer"), person()
    client.headers["Host"] = "elsewhere.example"
    with mailbox() as (port, box):
        configure(f'[mail]\nhost = "{HOST}"\nport = {port}\nsecurity = "none"')
        for name in ("nobody", "viewer"):
            assert "a link is on its way" in client.submit("/forgot", email=f"{name}@example.com").text
    (mail,) = box
    path = re.search(f"{site.url}(/reset/\\S+)", mail.get_content())[1]
    assert mail["To"] == "viewer@example.com"
    assert "password is changed" in client.submit(path, password="a brand new password").text
    assert client.get(path).status_code == 410 and not earlier.is_signed_in and not person("viewer").is_signed_in
    assert client.sign_in("viewer@example.com", "a brand new password").url.path == "/"


def test_an_empty_workspace_says_what_to_do_next(tmp_path, revalue, person):
    token = revalue("token", "create", "first", home=tmp_path / "new")["token"]
    site = Site(Workspace.at(tmp_path / "new"), "")
    client = person(app=create_app(site))
    assert "revalue user create" in client.get("/").text
    answer = client.post("/api/v1/values", json=[{}], headers={"Authorization": f"Bearer {token}"})
    assert answer.status_code == 409 and "revalue retrain" in answer.json()["detail"]
    command = [Path(sys.executable).with_name("revalue"), "user", "create", "me@example.com", "--role", "admin"]
    subprocess.run([*command, "--home", site.home], input=PASSWORD + "\n", text=True, check=True)
    assert "No model is live yet" in client.sign_in("me@example.com").text
    pages = [route.split()[1] for route in PAGES if route.startswith("GET") and "{" not in route]
    assert {page: client.get(page).status_code for page in pages} == dict.fromkeys(pages, 200)


def test_the_migrations_make_the_tables_on_sqlite_and_postgresql(site, configure, postgres, monkeypatch, person):
    configure(f'[web]\ndatabase = "{postgres}"')
    with pytest.raises(InputError, match=r"web\.database: leave the password out"):
        Site(site.workspace(), "")
    password, settings = make_url(postgres).password, site.home / "revalue.toml"
    settings.write_text(settings.read_text().replace(f":{password}", ""))
    monkeypatch.setenv("REVALUE_WEB_DB_PASSWORD", password)
    moved = Site(site.workspace(), "")
    for database in (site.database, moved.database):
        with database.engine.connect() as connection:
            context = MigrationContext.configure(connection, opts={"version_table": "revalue_version"})
            assert compare_metadata(context, Base.metadata) == []
    moved.accounts.create("admin@example.com", PASSWORD, "admin", "active")
    client = person("admin", create_app(moved))
    client.get("/", params={"make": "No\0make", "model_year": 2020, "mileage_km": 5})
    assert moved.database.engine.name == "postgresql" and "1 to 1 of 1" in client.get("/history?q=no%00MAKE").text
    moved.database.engine.dispose()
