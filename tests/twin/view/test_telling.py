"""What the view and the headset's page tell the operator, in Chromium. Set SCREENSHOTS to a folder to see them."""

import os
import signal
import time
from pathlib import Path

import pytest
import yaml

from experiments.measuring import children
from tests.attended import Terminal, wait_for
from tests.browser import open_page
from tests.hands import until
from tests.realman import MOUNTS, write_rig
from tests.twin.inputs.test_webxr_page import HEADSET, IWER, press

pytest_plugins = ["tests.realman"]
pytestmark = pytest.mark.realtime

SCREENSHOTS = os.environ.get("SCREENSHOTS")
VIEW = ("--view", "--view-port", 0)
LIFT = """
from twin.plugins import Task

class Lift(Task):
    def build(self, spec):
        pass

    def step(self, model, data):
        self.success = data.site("right/tcp").xpos[2] > 0.26
"""


class Pages:
    """The view of a run and, if it has one, its headset's page."""

    def __init__(self, closing, *arguments):
        self.view = closing.enter_context(open_page(viewport={"width": 1100, "height": 900}))
        self.view.context.set_default_timeout(40_000)
        self.terminal = Terminal("twin.run", *VIEW, *arguments)
        closing.callback(self.terminal.close)
        self.url, self.pages = self.terminal.shows(r"View: (\S+)")[1], {"view": self.view}

    def open_view(self):
        self.view.goto(f"{self.url}/?fixedDpr={0.25 if SCREENSHOTS else 0.1}")  # Few pixels, for the software renderer.

    def open_headset(self, worn):
        page = self.pages["headset"] = self.view.context.new_page()
        page.set_viewport_size({"width": 480, "height": 360})
        if worn:
            page.add_init_script(f"{IWER.read_text()};\n{HEADSET}")
        page.goto(self.terminal.shows(r"open (http\S+/)")[1])
        return page

    def show(self, *texts, picture=None, only=None):
        for name, page in reversed(self.pages.items()):  # The headset's first: only the view keeps old messages.
            for text in texts if only in (None, name) else ():
                wait_for(page.get_by_text(text).count, lambda text=text: (text, self.terminal.text[-600:]))
            if picture and SCREENSHOTS and only in (None, name):
                page.screenshot(path=f"{SCREENSHOTS}/{picture}_{name}.png")


def test_both_pages_follow_a_take_and_show_that_the_recorder_died(closing):
    if not IWER.is_file():
        pytest.skip("needs iwer: npm install --no-package-lock")
    write_rig(left="absent")
    Path("lift.py").write_text(LIFT)
    run = Pages(closing, "--input", "webxr", "--device", 0, "--record", "takes", "--task", "lift:Lift")
    run.open_view()
    headset, keys = run.open_headset(worn=True), run.view.keyboard
    run.show("No take is running. A or X starts take 0", "Task not done", "connect the headset")
    headset.click("#start")
    run.show("press and hold the grip")
    keys.press("d")
    run.show("nothing was discarded")
    keys.press("Space")
    run.show("Recording take 0: ")
    assert headset.evaluate("pulses") == [0.8]
    press(headset, "squeeze", 1)
    run.show("right arm: active", only="headset")
    headset.evaluate("raise(0.04)")
    run.show("Task done", "Press A or X to end the take", picture="success")
    headset.evaluate("right.updateAxes('thumbstick', 0, -1)")
    run.show("marked good")
    press(headset, "a-button", 1)
    run.show("Take 0 saved", "task done, marked good", "Task not done", "release the grip, then press it")
    assert headset.evaluate("pulses").count(0.8) == 2
    keys.press("2")
    run.show("marked failed", picture="saved")
    run.terminal.shows("Take 0 saved.*marked failed")
    press(headset, "squeeze", 0)
    press(headset, "thumbstick", 1)
    run.show("Already at the start pose")

    keys.press("Space")
    run.show("Recording take 1")
    os.kill(children(run.terminal.process.pid)[-1], signal.SIGKILL)
    assert run.terminal.process.wait(30) == 1
    run.show("The run failed: the recorder ended with SIGKILL", picture="recorder_died")
    assert not any(page.get_by_text("Recording take").count() for page in run.pages.values())
    assert run.view.get_by_role("button", name="Stop").is_disabled()


def test_both_pages_show_a_fault_the_way_home_and_a_normal_end(closing, emulate):
    write_rig(left="absent", right=MOUNTS["right"])
    arm = emulate(start_deg=(60, -23.2, -89.57, 82, -29.1, 68.1, 11.3))
    run = Pages(closing, "--input", "webxr", "--device", 0, "--backend", "realman", "--host", arm.host, "--yes")
    run.open_view()
    run.open_headset(worn=False)
    run.show("adb reverse tcp:", "--device 0.0.0.0:", only="headset")
    run.show("connect the headset")
    arm.inject("controller-error")
    run.show("collision (0x100D)", "press Enter at the computer", picture="fault")
    arm.inject(None)
    time.sleep(0.6)
    run.view.keyboard.press("Enter")
    run.show("every check passed")
    run.view.keyboard.press("0")
    run.show("Press Enter to go to the start pose", picture="question")
    run.show("(+43.4)", only="view")
    time.sleep(0.6)
    run.view.get_by_role("button", name="Confirm").dispatch_event("click")
    until(lambda: arm.joints_deg[0] > 60.5)
    run.view.keyboard.press("x")
    run.show("you stopped the move")
    assert run.terminal.quit() == 0
    run.show("Ended by: Ctrl-C", picture="ended")


def test_a_scenario_waits_for_its_viewer_plays_again_and_a_frozen_or_killed_run_shows(closing):
    wall = {"name": "wall", "pose": [0.75, -0.5, 0.3, 0, 0, 0, 1], "size_m": [0.02, 0.8, 0.6]}
    Path("rig.yaml").write_text(yaml.safe_dump({"collisions": {"boxes": [wall]}}))
    Path("up.yaml").write_text("steps: [move: {by_m: [0, 0, 0.05], seconds: 1}, hold: 1]")
    run = Pages(closing, "--scenario", "up.yaml", "--task", "tomato", "--cameras")
    run.terminal.shows("starts when that page is open")
    time.sleep(0.5)
    assert "right: " not in run.terminal.text
    run.open_view()
    run.show("Ended by: the end of the scenario", "cam_wrist", picture="played")
    assert run.view.evaluate("[...document.images].filter((image) => image.src.startsWith('blob:')).length") == 2
    assert run.view.evaluate("Object.values(window.__viserTestpoints.uplots)[0].chart.scales.x.min") == -10
    run.view.get_by_role("button", name="Play again").dispatch_event("click")
    run.terminal.shows(r"plays it again[\s\S]*plays it again")
    run.terminal.press("\n")
    time.sleep(0.8)
    run.terminal.process.send_signal(signal.SIGSTOP)
    run.show("Nothing heard from the run")
    run.terminal.process.kill()
    run.show("The run was killed", picture="killed")
