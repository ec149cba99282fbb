import itertools

import pytest

from hw.emulators.xr import day_state
from hw.xr import Controller
from twin.control.events import Event
from twin.inputs.hand.buttons import Buttons


def hand(x=1.0, stick=0.0, pressed=False):
    return {"right": Controller((x, 0, 0, 0, 0, 0, 1), 0, 0, False, False, stick, pressed)}


def test_a_stick_marks_once_for_each_push_from_the_centre_and_not_while_it_is_pressed():
    buttons = Buttons(0.12, repeats_are_stale=False)
    sticks = [1, 0, 0.5, 0.9, 0.7, 1, 0, -1, 0]
    events = [event for stick in sticks for event in buttons.add(0, hand(stick=stick))]
    assert events == [Event.MARK_GOOD, Event.MARK_FAILED]
    assert not any(buttons.add(0, hand(stick=stick, pressed=on)) for stick, on in ((0, True), (1, True), (1, False)))


@pytest.mark.parametrize("lapse", ["silent", "frozen", "untracked"])
def test_a_stick_that_gave_no_sign_of_life_homes_again_only_after_a_new_press(lapse):
    buttons = Buttons(0.12, repeats_are_stale=True)

    def held(t_s, hands):
        if hands is not None:
            buttons.add(t_s, hands)
        return buttons.home_held(t_s)

    assert not held(0, hand(1, pressed=True))  # It was down from the start.
    assert [held(0.1, hand(2)), held(0.2, hand(3, pressed=True))] == [False, True]
    during = {"silent": None, "frozen": hand(3, pressed=True), "untracked": {}}[lapse]
    held(0.3, during)
    assert [held(0.4, during), held(0.5, hand(4, pressed=True))] == [False, False]
    assert [held(0.6, hand(5)), held(0.7, hand(6, pressed=True))] == [False, True]


def test_the_emulated_hands_grip_afresh_and_press_every_button():
    buttons, events, grips, homing = Buttons(0.12, repeats_are_stale=True), [], [], []
    for t_s in (step / 30 for step in range(50 * 30)):
        it = day_state(t_s)["Controller"]["right"]
        rest = (it[key] for key in ("grip", "trigger", "primaryButton", "secondaryButton", "axisY", "axisClick"))
        events += buttons.add(t_s, {"right": Controller(tuple(map(float, it["pose"].split(","))), *rest)})
        grips.append(it["grip"])
        homing.append(buttons.home_held(t_s))
    take = [Event.TOGGLE_TAKE] * 2
    assert events == [*take, Event.MARK_GOOD, *take, Event.MARK_FAILED, Event.TOGGLE_TAKE, Event.DISCARD_TAKE]
    assert [sum(on for on, _ in itertools.groupby(each)) for each in (grips, homing)] == [7, 3]
