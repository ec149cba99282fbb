"""Options of the RealMan driver."""

from assets.schema import Section


class RealmanSettings(Section):
    pass
