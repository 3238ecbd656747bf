"""Settings for the battery model."""

from revalue.settings.strict import Strict


class Battery(Strict):
    pass
