"""Frames from a V4L2 device or a video stream, each with the time at which it was captured."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from assets.base.errors import RunError
from assets.settings.cameras import CameraSettings, Image
from hw.v4l2 import require_colour

MAX_DRIFT = 1e-3  # Ten times what two quartz clocks differ by.


class StreamClock:
    """Puts a stream's own timestamps on our clock, by the quickest arrival so far. A delay then dates no frame anew."""

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._last_s = math.inf

    def capture_s(self, stream_s: float, arrival_s: float) -> float:
        step_s = stream_s - self._last_s
        allowed_s = self._offset_s + MAX_DRIFT * step_s if step_s > 0 else math.inf  # Else it has started over.
        self._offset_s, self._last_s = min(allowed_s, arrival_s - stream_s), stream_s
        return stream_s + self._offset_s


def read_camera(camera: CameraSettings, fps: int) -> Iterator[tuple[Image, float]]:
    """RGB frames of the set size, with capture times on the monotonic clock. Ends only with a `RunError`."""
    device = str(camera.device)
    is_stream = "://" in device
    # By default FFmpeg studies a stream for five seconds before it gives a frame.
    options = {"analyzeduration": "200000", "fpsprobesize": "0"}
    if not is_stream:
        if camera.input_format != "gray":  # Stating that is how to use a camera that has no colour.
            require_colour(Path(device))
        options |= {"video_size": f"{camera.width}x{camera.height}", "framerate": str(fps)}
        options |= {"input_format": camera.input_format} if camera.input_format else {}
    clock, reformatter = StreamClock(), VideoReformatter()
    try:
        with av.open(device, format=None if is_stream else "v4l2", container_options=options) as container:
            if not container.streams.video:
                raise RunError("it carries no video")
            # For a format with no times, such as MJPEG over HTTP, FFmpeg makes them up at 25 Hz.
            timed = av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)
            for packet in container.demux(video=0):
                time_s = arrival_s = time.monotonic()
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    continue  # One damaged frame is a dropped one.
                for frame in frames:
                    assert isinstance(frame, av.VideoFrame)
                    if timed and frame.time is not None:
                        # The kernel stamps a device's frames on the monotonic clock.
                        time_s = clock.capture_s(frame.time, arrival_s) if is_stream else frame.time
                    rgb = reformatter.reformat(frame, camera.width, camera.height, "rgb24").to_ndarray()
                    yield rgb.astype("uint8", copy=False), time_s - camera.latency_s
    except av.FFmpegError as error:
        # Not the whole error: it holds the URL, and that may hold a password.
        raise RunError(str(error.strerror)) from None
    raise RunError("its stream ended")
