"""Runs that a person drives, played by scripts. They run flat out, so minutes of them take seconds."""

import dataclasses
from pathlib import Path

import h5py
import numpy as np
import pytest

import twin
from assets.rig_file import load_rig
from envs.arms import Arms
from twin.app import runner
from twin.control.briefing import Topic
from twin.control.cycle import Input, Request, State
from twin.control.events import Event
from twin.episodes.format import SCENE_SEED, SUCCESS
from twin.inputs.keyboard import KeyboardInput
from twin.inputs.picker import Picker

START_RAD = load_rig("default").arm("right").start_rad


class Person(Input):
    """`script(person)` is a generator that gives each cycle's requests."""

    operated = True

    def __init__(self, setup, script):
        self.setup, self._steps = setup, script(self)

    def poll(self, tick):
        self.tick, self.arm = tick, tick.arms["right"]
        return next(self._steps, None)

    def told(self, topic=None):
        return " | ".join(text for each, text in self.setup.board.briefing.lines if topic in (None, each))

    def wait(self, seconds, **request):
        for _ in range(round(90 * seconds)):
            yield {"right": Request(True, **request)} if request else {}

    def press(self, event, then_s=0.2):
        self.setup.events.put(event)
        yield from self.wait(then_s)

    def turn_base(self, degrees):
        yield from self.wait(1.5, joints_rad=START_RAD + np.radians(degrees) * np.eye(7)[0])
        yield from self.wait(0.2)


@pytest.fixture
def play(monkeypatch):
    monkeypatch.setattr(runner, "open_arms", lambda options, rig, own: Arms(rig=rig, task=own.task))

    def start(script, **options):
        summary = twin.drive(lambda setup: Person(setup, script), **options)
        assert summary.exit_code == 0, summary.ended_by

    return start


def episodes():
    found = []
    for path in sorted(Path("takes").glob("*.hdf5")):
        with h5py.File(path) as file:
            found.append((int(file.attrs[SCENE_SEED]), bool(file.attrs[SUCCESS])))
    return found


def pick(person):
    picker, first = Picker(person.setup), person.tick.t_s
    while requests := picker.poll(dataclasses.replace(person.tick, t_s=person.tick.t_s - first)):
        yield requests


def test_five_picks_in_one_run_with_twenty_seconds_before_each_grasp(play):
    places_m = []

    def script(person):
        for take in range(5):
            yield from person.press(Event.TOGGLE_TAKE)
            places_m.append(person.tick.task.poses["tomato"][:3])
            assert person.arm.joints_rad == pytest.approx(START_RAD) and "Task not done" in person.told()
            yield from person.wait(20)
            assert person.tick.task.poses["tomato"][:3] == pytest.approx(places_m[-1], abs=1e-4)
            yield from pick(person)
            assert f"Recording take {take}: 26 s" in person.told()
            assert "Task done | Press Space to end the take" in person.told()
            yield from person.press(Event.TOGGLE_TAKE)
        yield from person.press(Event.TOGGLE_TAKE, 1)  # An idle take is no success.
        yield from person.press(Event.TOGGLE_TAKE)
        yield from pick(person)  # Nor is one that begins after the pick.
        yield from person.press(Event.TOGGLE_TAKE)
        assert "done already, so no take was started" in person.told() and not person.tick.task.success

    play(script, task="tomato", seed=7, record=Path("takes"))
    assert episodes() == [(seed, seed < 12) for seed in range(7, 13)]
    assert len(np.unique(np.round(places_m, 3), axis=0)) == 5


def test_an_input_that_stays_engaged_does_not_drive_the_new_scene(play):
    def script(person):
        away = {"joints_rad": START_RAD + 0.1}
        for _ in range(2):
            person.setup.events.put(Event.TOGGLE_TAKE)
            yield from person.wait(1, **away)
        assert person.arm.state is State.STOPPED
        assert person.arm.joints_rad == pytest.approx(START_RAD)
        yield {}

    play(script, task="tomato", record=Path("takes"))


def test_homing_shows_the_move_and_waits_for_a_considered_enter(play):
    def script(person):
        yield from person.turn_base(20)
        away_rad = person.arm.joints_rad
        for answer in (Event.STOP, Event.CONFIRM):
            yield from person.press(Event.HOME, 0.4)
            assert "(-20.0)" in person.setup.board.briefing.move[1]
            yield from person.press(Event.CONFIRM)
            assert "too soon" in person.told()
            yield from person.wait(1, joints_rad=START_RAD)  # The input cannot drive meanwhile.
            assert person.arm.joints_rad == pytest.approx(away_rad, abs=1e-4)
            yield from person.press(answer, 0.1)
        yield from person.wait(2, joints_rad=away_rad)
        assert "At the start pose" in person.told() and person.arm.state is State.STOPPED
        assert person.arm.joints_rad == pytest.approx(START_RAD, abs=2e-3)
        yield from person.press(Event.HOME, 0.5)
        assert "Already at the start pose" in person.told()

    play(script)


def test_a_press_that_can_do_nothing_says_so(play):
    def answers(person, *pairs):
        for event, answer in pairs:
            yield from person.press(event)
            assert answer in person.told(Topic.NOTICE)

    def recorded(person):
        yield from answers(
            person,
            (Event.DISCARD_TAKE, "nothing was discarded"),
            (Event.MARK_GOOD, "no take to mark"),
            (Event.CONFIRM, "nothing to confirm"),
        )
        yield from person.turn_base(10)
        yield from person.press(Event.HOME, 0.5)
        yield from answers(person, (Event.TOGGLE_TAKE, "No take was started"), (Event.STOP, "you stopped the move"))
        yield from person.press(Event.TOGGLE_TAKE)
        yield from answers(person, (Event.HOME, "End the take"))

    play(recorded, record=Path("takes"))
    play(lambda person: answers(person, (Event.TOGGLE_TAKE, "--record"), (Event.MARK_FAILED, "--record")))


def test_a_new_scene_does_not_inherit_the_keyboards_closed_gripper(play):
    def script(person):
        keyboard = KeyboardInput(person.setup.arms, 1 / 90)
        person.scene_was_reset = keyboard.scene_was_reset
        for keys, opening in (("c", 0), ("u", 1)):
            for index in range(150):
                yield keyboard.poll(dataclasses.replace(person.tick, keys=keys * (index < 70)))
            assert person.arm.gripper == pytest.approx(opening, abs=0.05)
            yield from person.press(Event.TOGGLE_TAKE)

    play(script, task="tomato")
