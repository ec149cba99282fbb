import contextlib
import fcntl
import socket
import time
from pathlib import Path

import pytest

from assets.base.errors import InputError, RunError
from assets.rig_file import load_rig
from assets.settings.cameras import CameraSettings
from hw import v4l2
from hw.camera import read_camera
from hw.emulators.camera import CameraServer, image_number
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.cameras.cameras import DeviceCameras
from twin.control.cycle import Cycle

SHAPE = (48, 64, 3)


@contextlib.contextmanager
def opened(device):
    cameras = {"cam_high": {"device": device, "width": 128, "height": 96}, "cam_wrist": {"enabled": False}}
    with contextlib.closing(DeviceCameras(load_rig("default", {"cameras": cameras}))) as devices:
        devices.await_frames()
        yield devices


def observe_until(cameras, condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s
        cameras.observe(Cycle(0, 0, time.monotonic(), {}))
        time.sleep(0.01)


@pytest.mark.realtime
@pytest.mark.parametrize("container", ["nut", "mpjpeg"])
def test_a_stream_gives_scaled_frames_with_capture_times_until_it_ends(container):
    server = CameraServer(SHAPE, container, lost=range(20, 35))
    with contextlib.closing(server), opened(server.url) as cameras:
        observe_until(cameras, lambda: image_number(cameras.latest()["cam_high"].rgb) >= 50)
        ring = cameras.rings["cam_high"]
        frames = {image_number(frame.rgb): frame for frame in map(ring.nearest, ring.times_s())}
        assert frames.keys().isdisjoint(range(20, 35))
        assert {frame.rgb.shape for frame in frames.values()} == {(96, 128, 3)}
        # None is dated before it was taken, as it would be if times were counted in frames.
        assert all(frame.time_s >= server.captured_s[number] - 1e-3 for number, frame in frames.items())
        server.close()
        with pytest.raises(RunError, match=r"camera cam_high: .*cameras\.cam_high\.device"):
            observe_until(cameras, lambda: False)


@pytest.mark.realtime
def test_a_camera_that_falls_silent_ends_the_run():
    server = CameraServer(SHAPE, lost=range(30, 10**9))
    with contextlib.closing(server), opened(server.url) as cameras, pytest.raises(RunError, match="no fresh frame"):
        cameras.observe(Cycle(0, 0, time.monotonic() + 5, {}))


def test_a_refused_stream_is_reported_without_its_password():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"rtsp://admin:hunter2@127.0.0.1:{unused.getsockname()[1]}/live"
        with pytest.raises(RunError, match="camera cam_high: Connection refused") as caught, opened(url):
            pass
    assert "hunter2" not in str(caught.value)


def test_a_path_is_opened_as_a_v4l2_device():
    Path("video0").touch()
    with pytest.raises(RunError, match="camera cam_high: Inappropriate ioctl"), opened("video0"):
        pass


@pytest.mark.parametrize(
    ("device", "input_format", "words"),
    [
        ("video0", None, "depth node, and its colour node is .*/video4$"),
        ("video2", None, "grey node, and its colour node is .*/video4$"),
        ("video6", None, "grey node, and it has no colour node"),
        # These get as far as FFmpeg, which finds a plain file.
        ("video6", "gray", "Inappropriate ioctl"),
        ("video4", None, "Inappropriate ioctl"),
        ("video8", None, "Inappropriate ioctl"),
    ],
)
def test_a_depth_or_grey_node_is_refused_and_the_colour_node_named(monkeypatch, device, input_format, words):
    """A RealSense with its metadata node, a grey camera, and a colour camera that can also give grey."""
    nodes = {0: (b"usb-1", [b"Z16 "]), 1: (b"usb-1", []), 2: (b"usb-1", [b"GREY", b"UYVY", b"Y8I "])}
    nodes |= {4: (b"usb-1", [b"YUYV"]), 6: (b"usb-2", [b"GREY"]), 8: (b"usb-3", [b"GREY", b"MJPG"])}
    for number in nodes:
        Path(f"video{number}").touch()

    def kernel(fd, request, data):
        bus, formats = nodes[int(Path(f"/proc/self/fd/{fd}").readlink().name[-1])]
        if request == v4l2.QUERY_CAPABILITIES:
            return data[:48] + bus.ljust(56, b"\0")
        if data[0] >= len(formats):
            raise OSError("Invalid argument")
        return data[:44] + formats[data[0]] + data[48:]

    monkeypatch.setattr(fcntl, "ioctl", kernel)
    with pytest.raises(RunError, match=words):
        next(read_camera(CameraSettings(device=device, input_format=input_format), 30))


def test_hardware_needs_a_device():
    with pytest.raises(InputError, match=r"cameras\.cam_high\.device: is not set"):
        run(RunOptions("realman", host="127.0.0.1:1", cameras=True))
