"""An episode's videos: H.264 in MP4 fragments, so that a file that was cut short plays up to the cut."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

from assets.base.errors import InputError
from assets.base.extras import import_extra
from assets.settings.cameras import Image
from twin.episodes.format import FPS, KEY_FRAME_EVERY

if TYPE_CHECKING:
    import av
    from av.video.reformatter import VideoReformatter
else:
    av = import_extra("av", "learn")
    VideoReformatter = av.video.reformatter.VideoReformatter

PIXEL_FORMAT = "yuv420p"
# The encoder holds no frame back.
ENCODER = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "g": str(KEY_FRAME_EVERY), "threads": "1"}
FRAGMENTS = {"movflags": "empty_moov+default_base_moof+skip_trailer", "frag_duration": "200000", "flush_packets": "1"}


class VideoWriter:
    def __init__(self, path: Path, shape: tuple[int, int, int]) -> None:
        self._container = av.open(str(path.absolute()), "w", format="mp4", container_options=FRAGMENTS)
        self._stream = self._container.add_stream("libx264", FPS, ENCODER)
        encoder = self._stream.codec_context
        encoder.height, encoder.width, _ = shape
        encoder.pix_fmt = PIXEL_FORMAT
        self._reformatter = VideoReformatter()
        self._count = 0

    def write(self, rgb: Image) -> None:
        frame = self._reformatter.reformat(av.VideoFrame.from_numpy_buffer(rgb, "rgb24"), format=PIXEL_FORMAT)
        frame.pts, frame.time_base = self._count, Fraction(1, FPS)
        self._container.mux(self._stream.encode(frame))
        self._count += 1

    def close(self) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()


def _packets(container: "av.container.InputContainer") -> Iterator["av.Packet[av.VideoStream]"]:
    """One per frame, up to any damage."""
    with contextlib.suppress(av.InvalidDataError, av.EOFError):
        for packet in container.demux(container.streams.video[0]):
            if packet.is_corrupt or not packet.size:
                return
            yield packet


def count_frames(path: Path) -> int:
    try:
        with av.open(str(path.absolute()), format="mp4") as container:
            frames = sum(1 for _ in _packets(container)) if container.streams.video else 0
    except (av.InvalidDataError, av.EOFError, FileNotFoundError):
        return 0
    return frames


def copy_video(source: Path, target: Path, frames: Iterable[int]) -> None:
    """These frames, not re-encoded, as a plain MP4 with an index to seek by. After a gap must come a key frame."""
    wanted, count = set(frames), 0
    with av.open(str(source.absolute()), format="mp4") as old, av.open(str(target.absolute()), "w", "mp4") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for index, packet in enumerate(itertools.islice(_packets(old), max(wanted) + 1)):
            if index not in wanted:
                continue
            if (index - 1 not in wanted and not packet.is_keyframe) or packet.pts != packet.dts:
                raise InputError(f"{source}: was encoded anew, and cannot be cut; put the recorded video back")
            packet.stream, packet.time_base = stream, Fraction(1, FPS)
            packet.pts, packet.dts, packet.duration = count, count, 1
            new.mux(packet)
            count += 1


def _decode(path: Path, size: tuple[int, int] | None, method: str, gap_frames: int) -> Iterator[Image]:
    """With a gap, key frames alone: they decode without those between them."""
    reformatter, due = VideoReformatter(), 0
    width, height = size or (None, None)
    with av.open(str(path.absolute()), format="mp4") as container:
        decoder = container.streams.video[0].codec_context
        decoder.thread_count, decoder.options = 1, {"err_detect": "explode"}  # Rather than paint over damage.
        for index, packet in enumerate(_packets(container)):
            if gap_frames and not (packet.is_keyframe and index >= due):
                continue
            due = index + gap_frames
            try:
                (frame,) = decoder.decode(packet)
            except ValueError as error:
                raise InputError(f"{path}: frame {index} is damaged; copy the video again") from error
            if frame.is_corrupt:
                raise InputError(f"{path}: frame {index} is damaged; copy the video again")
            scaled = reformatter.reformat(frame, width, height, "rgb24", interpolation=method)
            yield scaled.to_ndarray().astype("uint8", copy=False)


def read_video(path: Path, size: tuple[int, int] | None = None) -> Iterator[Image]:
    """Every frame, scaled to `size` (width, height)."""
    return _decode(path, size, "AREA", 0)


class VideoSeeker:
    """Any frame by its number. The next few after the last one asked for are the quickest."""

    def __init__(self, path: Path) -> None:
        self._path, self._container = path, av.open(str(path.absolute()), format="mp4")
        self._stream = self._container.streams.video[0]
        self._frames, self._next = self._container.decode(self._stream), 0

    def frame(self, index: int) -> Image:
        if not self._next <= index <= self._next + 2 * KEY_FRAME_EVERY:
            assert self._stream.time_base
            self._container.seek(int(Fraction(index, FPS) / self._stream.time_base), stream=self._stream)
            self._frames = self._container.decode(self._stream)
        self._next = index + 1
        with contextlib.suppress(av.FFmpegError):
            for frame in self._frames:
                if frame.time is not None and round(frame.time * FPS) >= index:
                    return frame.to_ndarray(format="rgb24").astype("uint8", copy=False)
        raise InputError(f"{self._path}: frame {index} is damaged; copy the video again")

    def close(self) -> None:
        self._container.close()


def count_intact_frames(path: Path) -> int:
    """Unlike `count_frames` it decodes them, since a power cut can leave a frame's place filled with zeros."""
    frames = 0
    with contextlib.suppress(InputError):
        for _ in _decode(path, (2, 2), "POINT", 0):
            frames += 1
    return frames


def sample_video(path: Path, size: tuple[int, int], gap_frames: int) -> Iterator[Image]:
    """Some pixels of some frames, unblurred."""
    return _decode(path, size, "POINT", gap_frames)
