"""The page in Chromium, with iwer as the headset."""

import contextlib
import json
from pathlib import Path

import pytest
from websockets.sync.client import connect

from tests.browser import open_page
from tests.hands import running, until
from twin.control.events import Event

pytestmark = pytest.mark.realtime

IWER = Path(__file__).parents[3] / "node_modules/iwer/build/iwer.min.js"
HEADSET = """
window.device = new IWER.XRDevice(IWER.metaQuest3);
device.installRuntime({forceInstall: true});
window.right = device.controllers.right;
window.pulses = [];
right.inputSource.gamepad.hapticActuators[0].pulse = (strength) => pulses.push(strength);
window.raise = async (metres) => {
  for (let step = 0; step < 10; step++) {
    right.position.y += metres / 10;
    await new Promise(requestAnimationFrame);
  }
};
"""


@contextlib.contextmanager
def headset():
    if not IWER.is_file():
        pytest.skip("needs iwer: npm install --no-package-lock")
    with open_page(viewport={"width": 480, "height": 360}, ignore_https_errors=True) as page:
        page.add_init_script(f"{IWER.read_text()};\n{HEADSET}")
        yield page


def press(page, button, value):
    page.evaluate("([name, value]) => right.updateButtonValue(name, value)", [button, value])


def shows(page, text):
    page.get_by_text(text).wait_for(state="attached")


def test_a_headset_drives_the_arm_and_is_told_what_happens():
    with headset() as page, running("webxr", "0") as loop:
        start_m = loop.arm.tcp_pose[2]
        page.goto(loop.source.url)
        shows(page, "right arm: ready")
        page.click("#start")

        def engage():
            loop.engage(lambda grip: press(page, "squeeze", grip))

        engage()
        shows(page, "right arm: active")
        page.evaluate("raise(0.04)")
        until(lambda: abs(loop.arm.tcp_pose[2] - start_m - 0.04) < 0.003)
        press(page, "trigger", 1)
        until(lambda: loop.arm.gripper_command == 0)
        for count, button in enumerate(("a-button", "b-button"), 1):
            press(page, button, 1)
            until(lambda count=count: len(loop.events) == count)
        assert loop.events == [Event.TOGGLE_TAKE, Event.DISCARD_TAKE]

        # Field report 6: the operator walks off and turns round, and the controller stays where it is.
        goal = loop.arm.goal_pose
        page.evaluate("device.position.x += 0.5; device.quaternion.set(0, 1, 0, 0)")
        assert loop.wait()[-1].arms["right"].goal_pose == pytest.approx(goal, abs=0.003)
        page.evaluate("device.quaternion.set(0, 0, 0, 1); device.position.x -= 0.5")

        assert loop.stops_once(lambda: page.evaluate("device.recenter()")) == "the headset was recentred"
        shows(page, "Last stop: the headset was recentred")
        assert 1 in page.evaluate("pulses")
        engage()
        assert "not tracked" in loop.stops_once(lambda: page.evaluate("right.connected = false"))
        page.evaluate("right.connected = true")
        engage()
        page.evaluate("guessed = false")
        page.evaluate("void Object.defineProperty(XRPose.prototype, 'emulatedPosition', {get: () => guessed})")
        page.evaluate("raise(0)")
        assert "not tracked" in loop.stops_once(lambda: page.evaluate("guessed = true"))
        page.evaluate("guessed = false")
        engage()
        assert loop.stops_once(lambda: press(page, "squeeze", 0)) == "grip released"
        engage()
        assert "connection closed" in loop.stops_once(lambda: page.goto("about:blank"))


def test_over_https_the_page_refuses_a_second_operator_and_pulses_at_a_limit(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    below_the_start = {"workspace": {"max_m": [0.85, 0.7, 0.05]}}
    with headset() as page, running("webxr", "https://127.0.0.1:0", settings=below_the_start) as loop:
        page.goto(loop.source.url)
        shows(page, "right arm: ready")
        page.click("#start")
        loop.engage(lambda grip: press(page, "squeeze", grip))
        page.evaluate("pulses.length = 0")
        page.evaluate("raise(0.03)")
        shows(page, "Limited by: workspace box")
        until(lambda: 0.5 in page.evaluate("pulses"))

        second = page.context.new_page()
        second.add_init_script(f"{IWER.read_text()};\n{HEADSET}")
        second.goto(loop.source.url)
        shows(second, "right arm: ")
        second.click("#start")
        shows(second, "Refused: another operator is connected")


def test_without_a_headset_the_page_says_so_and_shows_a_stop_reason_as_text():
    with open_page() as page, running("webxr", "0") as loop:
        page.goto(loop.source.url)
        shows(page, "This browser has no WebXR headset")
        assert page.is_disabled("#start")
        with connect(f"ws{loop.source.url[4:]}ws", max_queue=None) as sender:
            loop.engage(lambda grip: sender.send(json.dumps({"right": {"pose": [0] * 6 + [1], "grip": grip}})))
            loop.stops_once(lambda: sender.send('{"<img src=x>": 1}'))
        shows(page, "<img src=x>")
        assert not page.query_selector("img")
