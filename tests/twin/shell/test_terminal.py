import pytest

from twin.control.events import Event, key_events
from twin.shell.terminal import WholeKeys


def read(*pieces):
    """Each piece is (milliseconds, bytes). The terminal is read every 10 ms."""
    keys, due = WholeKeys(), dict(pieces)
    return [text for ms in range(0, 4000, 10) if (text := keys.add(due.get(ms, ""), ms / 1000))]


@pytest.mark.parametrize("parts", [("\x1b", "[", "D"), ("\x1b", "[D"), ("\x1b[", "D"), ("\x1b", "O", "D")])
def test_an_arrow_key_whose_bytes_come_30_ms_apart_is_one_key(parts):
    (key,) = read(*zip((0, 30, 60), parts, strict=False))
    assert (key, key_events(key)) == ("".join(parts), [])


def test_bytes_that_come_far_apart_stop_the_arm_and_never_discard():
    assert read((0, "\x1b"), (400, "["), (800, "D"), (900, "1")) == ["\x1b", "1"]


@pytest.mark.parametrize("later", ["d", " ", "\x1b", "\x1b[A"])
def test_esc_alone_stops_and_costs_no_later_key(later):
    keys = read((0, "i\x1b"), (500, later))
    assert (keys, key_events(keys[1])) == (["i", "\x1b", later], [Event.STOP])
