"""How a hand's motion maps to an arm."""

from assets.schema import Section


class HandSettings(Section):
    pass
