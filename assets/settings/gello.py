"""A GELLO leader arm."""

from assets.schema import Section


class GelloSettings(Section):
    pass
