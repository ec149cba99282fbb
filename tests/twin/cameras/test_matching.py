import contextlib

import numpy as np
import pytest

from hw.camera import StreamClock
from twin.cameras.matching import FrameClock, Matcher
from twin.cameras.ring import SLOTS, Ring


@pytest.fixture
def ring():
    with contextlib.closing(Ring.create((2, 2, 3))) as ring:
        yield ring


@pytest.mark.parametrize("rate_hz", [30, 90, 100, 500])
def test_any_control_rate_gives_30_frames_a_second(rate_hz):
    clock = FrameClock(1 / rate_hz)
    picked_s = np.array([time_s for time_s in np.arange(10 * rate_hz) / rate_hz if clock.due(time_s)])
    np.testing.assert_allclose(picked_s, np.arange(300) / 30, atol=0.51 / rate_hz)


def test_a_stall_shifts_no_later_frame():
    clock = FrameClock(1 / 90)
    picked_s = [index / 90 for index in range(180) if not 30 <= index < 45 and clock.due(index / 90)]
    np.testing.assert_allclose(picked_s[20:], np.arange(20, 60) / 30)


def test_jitter_halfway_between_two_images_neither_skips_nor_repeats(ring):
    for number, jitter_s in enumerate(np.random.default_rng(0).uniform(-0.002, 0.002, 60)):
        ring.put(np.full(ring.shape, number), (number + 0.5) / 30 + jitter_s)
    matcher = Matcher(ring)
    assert set(np.diff([int(matcher.match(row / 30).rgb[0, 0, 0]) for row in range(1, 58)])) == {1}


def test_the_ring_keeps_the_newest_frames_and_hands_out_copies(ring):
    ring.put(np.zeros(ring.shape), 0.0)
    first = ring.nearest(0.0)
    for number in range(1, 200):
        ring.put(np.full(ring.shape, number), float(number))
    assert not first.rgb.any()
    assert ring.nearest(0.0).time_s == ring.nearest(0.0).rgb.max() == 200 - SLOTS


def test_a_delayed_frame_keeps_its_capture_time():
    clock, delays_s = StreamClock(), [0.0] * 5 + [0.3, 0.27, 0.24] + [0.0] * 5
    found_s = [clock.capture_s(7 + index / 30, 100 + index / 30 + delay_s) for index, delay_s in enumerate(delays_s)]
    np.testing.assert_allclose(found_s, 100 + np.arange(13) / 30, atol=1e-3)


def test_the_stream_clock_follows_drift_and_a_restart():
    clock = StreamClock()
    assert max(abs(clock.capture_s(t_s * (1 - 1e-4), t_s) - t_s) for t_s in range(3600)) < 1e-3
    assert clock.capture_s(0, 3601) == 3601
