"""The view in Chromium."""

from pathlib import Path

import pytest

from assets.base.poses import pose_error
from tests.browser import open_page
from tests.hands import until
from twin.control.cycle import State

pytestmark = pytest.mark.realtime

# Where a point of the gizmo's own frame is on the screen.
ON_SCREEN = """([x, y, z]) => {
    const {camera, canvas, nodeRefFromName} = window.__viserMutable, gizmo = nodeRefFromName["/right/gizmo"];
    if (!gizmo) return null;
    const point = gizmo.localToWorld(gizmo.position.clone().set(x, y, z)).project(camera);
    const box = canvas.getBoundingClientRect();
    return [box.left + box.width * (1 + point.x) / 2, box.top + box.height * (1 - point.y) / 2];
}"""


def test_an_operator_drags_records_and_stops_with_no_network(viewed, monkeypatch):
    monkeypatch.setattr("twin.inputs.gizmo.VIEW_TIMEOUT_S", 60)  # The software renderer can starve the view.
    with viewed(record=Path("takes")) as run, open_page(viewport={"width": 1100, "height": 750}) as page:
        page.set_default_timeout(90_000)
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(f"{run.url}/?fixedDpr=0.15")  # Few pixels, for the software renderer.

        def shows(text):
            page.get_by_text(text).first.wait_for()

        def press(name):
            page.get_by_role("button", name=name).dispatch_event("click")

        for text in ("right ready", "Input age", "Feedback age", "Solve", "Cycle start to sent", "Late cycles"):
            shows(text)  # Field report 8: latency per stage.
        press("Start or end a take")
        shows("Recording")

        start, recording_from = run.arm.tcp_pose, len(run.cycles)
        assert run.arm.command_rad is None

        def grab():
            if not (arrow := page.evaluate(ON_SCREEN, [0, 0.13, 0])):
                return False
            page.mouse.up()
            page.mouse.move(*arrow)
            page.mouse.down()
            page.wait_for_timeout(300)
            return run.arm.state is State.ACTIVE

        until(grab, 90)
        assert pose_error(run.arm.tcp_pose, start)[0] < 1e-3
        page.mouse.move(*page.evaluate(ON_SCREEN, [0, 0.21, 0]))
        page.mouse.up()
        until(lambda: pose_error(run.arm.tcp_pose, start)[0] == pytest.approx(0.08, abs=0.005))
        page.get_by_role("slider").press("Home")
        until(lambda: run.arm.gripper < 0.5)
        shows("right active")
        page.wait_for_function(
            "Object.values(window.__viserTestpoints.uplots).some(({chart}) => chart.scales.mm.max > 5)", polling=100
        )

        until(lambda: len(run.cycles) > recording_from + 60)
        press("Start or end a take")
        shows("Saved")
        press("Start or end a take")
        recording_from = len(run.cycles)
        until(lambda: len(run.cycles) > recording_from + 90)
        press("Stop")
        shows("stop requested by the operator")
        stopped_at = len(run.cycles)
        shows("ended by the stop key")
        assert all(url.startswith((run.url, "blob:", "data:")) for url in fetched)
    assert run.stops == ["stop requested by the operator"]
    assert all(cycle.arms["right"].command_rad is None for cycle in run.cycles[stopped_at:])
    assert len(list(Path("takes").glob("*.hdf5"))) == 2
