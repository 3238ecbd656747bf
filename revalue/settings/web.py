"""Settings for the web app."""

from revalue.settings.strict import Strict


class Web(Strict):
    public_lookup: bool = False
