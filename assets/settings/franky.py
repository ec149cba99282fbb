"""Options of the Franka driver."""

from assets.schema import Section


class FrankySettings(Section):
    pass
