"""One camera, simulated and real."""

from assets.schema import Section


class CameraSettings(Section):
    pass
