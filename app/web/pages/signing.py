"""Signing in and out, asking to join, and recovering a password."""

import logging
import re
from contextlib import suppress
from datetime import timedelta

from fastapi import APIRouter, BackgroundTasks, HTTPException, Response
from wtforms import EmailField, Form, PasswordField
from wtforms.validators import InputRequired, Length

from revalue.app.web.accounts import MAX_PASSWORD, MIN_PASSWORD, Taken, checked_email, checked_password
from revalue.app.web.database import User
from revalue.app.web.forms import checked_by
from revalue.app.web.site import Site
from revalue.app.web.visits import Anyone, Viewer, Visit
from revalue.errors import RevalueError
from revalue.operations.mail import send_mail

ATTEMPTS = "sign-in attempts"
ATTEMPTS_AN_ACCOUNT, ATTEMPTS_AN_ADDRESS = "10 per 15 minutes", "100 per 15 minutes"
REQUESTS_AN_ADDRESS, MAILS_AN_ACCOUNT = "20 per hour", "3 per hour"
RESET_LASTS = timedelta(hours=1)
_OWN_PAGE = re.compile(r"/(?![/\\])[!-~]*")
log = logging.getLogger(__name__)
router = APIRouter()


class Address(Form):
    email = EmailField("E-mail", [InputRequired(), checked_by(checked_email)], render_kw={"autocomplete": "username"})


class NewPassword(Form):
    password = PasswordField(
        "New password",
        [InputRequired(), checked_by(checked_password)],
        description=f"At least {MIN_PASSWORD} characters.",
        render_kw={"autocomplete": "new-password"},
    )


class Joining(Address, NewPassword):
    pass


class SignIn(Address):
    password = PasswordField(
        "Password", [InputRequired(), Length(max=MAX_PASSWORD)], render_kw={"autocomplete": "current-password"}
    )


def verified(visit: Visit, email: str, password: str) -> User | None:
    site, email = visit.site, checked_email(email)
    site.ration(ATTEMPTS_AN_ADDRESS, ATTEMPTS, visit.address)
    site.ration(ATTEMPTS_AN_ACCOUNT, ATTEMPTS, email)
    if user := site.accounts.verify(email, password):
        site.forgive(ATTEMPTS_AN_ACCOUNT, ATTEMPTS, email)
    return user


def begin_session(visit: Visit, user: User) -> None:
    lasts = timedelta(hours=visit.site.settings.web.session_hours)
    visit.request.session.clear()
    visit.request.session["secret"] = visit.site.accounts.issue("session", user, lasts)


@router.api_route("/sign-in", methods=["GET", "POST"])
def sign_in(visit: Anyone, next: str = "/") -> Response:
    form = SignIn(visit.sent)
    if visit.sent and form.validate():
        user = verified(visit, form.email.data, form.password.data)
        if user and user.state == "active":
            begin_session(visit, user)
            return visit.go(next if _OWN_PAGE.fullmatch(next) else "/")
        if user is None:
            form.password.errors = ["That e-mail and password do not match."]
        else:
            form.email.errors = [f"This account is {user.state}. An admin can let you in."]
    return visit.page("signing/in.html", form=form, has_admin=visit.site.accounts.has_admin())


@router.post("/sign-out")
def sign_out(visit: Viewer) -> Response:
    assert visit.session
    visit.site.accounts.revoke(visit.session)
    visit.request.session.clear()
    return visit.go("/sign-in", "You are signed out.")


@router.api_route("/register", methods=["GET", "POST"])
def register(visit: Anyone) -> Response:
    if not visit.site.settings.web.registration:
        raise HTTPException(403, "Registration is closed. Ask an admin for an account.")
    form = Joining(visit.sent)
    if visit.sent and form.validate():
        visit.site.ration(REQUESTS_AN_ADDRESS, "requests", visit.address)
        with suppress(Taken):
            visit.site.accounts.create(form.email.data, form.password.data, "viewer", "waiting")
        return visit.go("/sign-in", "Thank you. You can sign in once an admin has approved your account.")
    return visit.page("signing/register.html", form=form)


@router.api_route("/forgot", methods=["GET", "POST"])
def forgot(visit: Anyone, later: BackgroundTasks) -> Response:
    form, site = Address(visit.sent), visit.site
    if visit.sent and site.settings.mail.host and form.validate():
        email = checked_email(form.email.data)
        site.ration(REQUESTS_AN_ADDRESS, "requests", visit.address)
        site.ration(MAILS_AN_ACCOUNT, "reset links", email)
        later.add_task(_mail_link, site, email)  # after the answer, whose timing must not say who has an account
        return visit.go("/sign-in", "If that address has an account, a link is on its way. It works for an hour.")
    return visit.page("signing/forgot.html", form=form)


def _mail_link(site: Site, email: str) -> None:
    user = site.accounts.find(email)
    if user and user.state == "active":
        link = f"{site.url}/reset/{site.accounts.issue('reset', user, RESET_LASTS)}"
        body = f"To choose a new password, open this link within an hour:\n\n{link}\n\nIf you did not ask, ignore this."
        try:
            send_mail(site.settings.mail, [user.email], "Reset your revalue password", body)
        except RevalueError as error:
            log.error("%s", error)


@router.api_route("/reset/{secret}", methods=["GET", "POST"])
def reset(visit: Anyone, secret: str) -> Response:
    found = visit.site.accounts.credential("reset", secret)
    if not (found and found.user):
        raise HTTPException(410, "This link has expired, or was used already. Ask for a new one from the sign-in page.")
    form = NewPassword(visit.sent)
    if visit.sent and form.validate():
        visit.site.accounts.set_password(found.user, form.password.data)
        visit.site.forgive(ATTEMPTS_AN_ACCOUNT, ATTEMPTS, found.user.email)
        return visit.go("/sign-in", "Your password is changed. Sign in with it.")
    return visit.page("signing/reset.html", form=form, email=found.user.email)
