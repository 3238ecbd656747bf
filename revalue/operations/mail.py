"""Send one plain-text e-mail."""

import os
import smtplib
import ssl
from collections.abc import Sequence
from email.message import EmailMessage
from email.utils import formatdate

from revalue.errors import RevalueError
from revalue.settings.operations import Mail

TIMEOUT_SECONDS = 20


def send_mail(mail: Mail, to: Sequence[str], subject: str, body: str) -> None:
    message = EmailMessage()
    message["From"], message["To"], message["Date"] = mail.sender, to, formatdate()
    message["Subject"] = " ".join(subject.split())
    message.set_content(body)
    trust = ssl.create_default_context()  # smtplib's own context checks no certificate
    try:
        with (
            smtplib.SMTP_SSL(mail.host, mail.port, timeout=TIMEOUT_SECONDS, context=trust)
            if mail.security == "tls"
            else smtplib.SMTP(mail.host, mail.port, timeout=TIMEOUT_SECONDS)
        ) as server:
            if mail.security == "starttls":
                server.starttls(context=trust)
            if mail.user:
                server.login(mail.user, os.environ.get("REVALUE_SMTP_PASSWORD", ""))
            server.send_message(message)
    except OSError as error:
        raise RevalueError(f"No e-mail went through {mail.host}:{mail.port} ({error}). Check [mail].") from error
