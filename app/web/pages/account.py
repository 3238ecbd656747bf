"""A user's own password and tokens, and the admin's list of people."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from wtforms import Form, PasswordField, StringField
from wtforms.validators import InputRequired

from revalue.app.web.database import ROLES, Credential
from revalue.app.web.pages.signing import NewPassword, begin_session, verified
from revalue.app.web.visits import Admin, Viewer, Visit
from revalue.errors import InputError

router = APIRouter()


class PasswordChange(NewPassword):
    current = PasswordField("Current password", [InputRequired()], render_kw={"autocomplete": "current-password"})


class NewToken(Form):
    name = StringField("Name", [InputRequired()], description="What it is for. History shows it beside each quote.")


def _tokens(visit: Visit) -> list[Credential]:
    return [each for each in visit.site.accounts.tokens() if visit.may("admin") or each.user_id == visit.person.id]


def _page(visit: Visit, form: Form | None = None, secret: str = "") -> Response:
    forms = {kind.__name__: form if isinstance(form, kind) else kind() for kind in (PasswordChange, NewToken)}
    return visit.page("account.html", form=form, forms=forms, tokens=_tokens(visit), secret=secret)


@router.get("/account")
def account(visit: Viewer) -> Response:
    return _page(visit)


@router.post("/account/password")
def change_password(visit: Viewer) -> Response:
    form = PasswordChange(visit.sent)
    if form.validate():
        if verified(visit, visit.person.email, form.current.data):
            visit.site.accounts.set_password(visit.person, form.password.data)
            begin_session(visit, visit.person)
            return visit.go("/account", "Your password is changed, and your other sessions have ended.")
        form.current.errors = ["That is not your password."]
    return _page(visit, form)


@router.post("/account/tokens")
def create_token(visit: Viewer) -> Response:
    try:
        return _page(visit, secret=visit.site.accounts.issue_token(visit.text("name"), visit.person))
    except InputError as error:
        form = NewToken(visit.sent)
        form.name.errors = [str(error)]
        return _page(visit, form)


@router.post("/account/tokens/{number}/revoke")
def revoke_token(visit: Viewer, number: int) -> Response:
    token = next((each for each in _tokens(visit) if each.id == number), None)
    if token is None:
        raise HTTPException(404, "You have no such token.")
    visit.site.accounts.revoke(token)
    return visit.go("/account", f"The token {token.name} is revoked.")


@router.get("/people")
def people(visit: Admin) -> Response:
    return visit.page("people.html", users=visit.site.accounts.users(), roles=ROLES)


@router.post("/people/{action}")
def change_person(visit: Admin, action: Literal["admit", "disable", "decline"]) -> Response:
    accounts, role = visit.site.accounts, visit.text("role")
    user = accounts.named(visit.text("email"))
    if user.id == visit.person.id:
        raise InputError("You cannot change your own account here, so that an admin always remains.")
    if action == "admit":
        if role not in ROLES:
            raise InputError(f"The role must be one of {', '.join(ROLES)}.")
        accounts.change(user, role=role, state="active")
        return visit.go("/people", f"{user.email} can sign in, as {role}.")
    accounts.change(user, state="disabled") if action == "disable" else accounts.decline(user)
    return visit.go("/people", f"{user.email} is {action}d.")
