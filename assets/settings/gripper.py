"""How a real tool is driven."""

from assets.schema import Section


class GripperSettings(Section):
    pass
