"""An arm's gizmo and gripper slider in the page."""

import numpy as np
import viser

from twin.control.cycle import ArmCycle
from twin.view.messages import Grab
from twin.view.scene import place


class Handle:
    """Rides on the TCP until it is dragged. Its callbacks are coroutines, because viser keeps those in order."""

    def __init__(self, server: viser.ViserServer, arm: str) -> None:
        self.grab: Grab | None = None
        self._client: int | None = None  # The page that made the last gesture, while it is open.
        self._dragging = False
        self._gizmo = server.scene.add_transform_controls(f"/{arm}/gizmo", 0.16, depth_test=False, visible=False)
        self._slider = server.gui.add_slider(f"Gripper, {arm}", 0.0, 1.0, 0.05, 1.0, hint="0 is closed, 1 is open")
        self._gizmo.on_update(self._dragged)
        self._slider.on_update(self._slid)
        server.on_client_disconnect(self._left)

    def _take(self, client: int | None, fresh: bool) -> None:
        pose = np.array([*self._gizmo.position, *np.roll(self._gizmo.wxyz, -1)])
        gesture = (self.grab.gesture if self.grab else 0) + fresh
        self._client, self.grab = client, Grab(gesture, True, pose, self._slider.value)

    async def _dragged(self, event: viser.TransformControlsEvent) -> None:
        self._dragging = event.phase != "end"
        self._take(event.client_id, fresh=event.phase == "start")

    async def _slid(self, event: viser.GuiEvent[viser.GuiSliderHandle[float]]) -> None:
        if self._gizmo.visible and event.client_id is not None:
            self._take(event.client_id, fresh=not self._dragging)

    async def _left(self, client: viser.ClientHandle) -> None:
        if self.grab and client.client_id == self._client:
            self.grab = self.grab._replace(held=False)

    def open_jaws(self) -> None:
        """For a new scene. It is no gesture."""
        self._slider.value = 1.0  # type: ignore[misc]

    def show(self, arm: ArmCycle) -> None:
        if arm.tcp_pose is not None and not self._dragging:
            place(self._gizmo, self.grab.pose if self.grab and arm.goal_pose is not None else arm.tcp_pose)
            self._gizmo.visible = True
