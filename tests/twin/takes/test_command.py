import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hw.emulators.camera import image_number
from tests.browser import open_page
from tests.recording import Studio, numbers
from twin.control.events import Event
from twin.episodes.recorded import list_episodes, read_episode
from twin.episodes.video import VideoSeeker
from twin.takes.command import main

TAKES = Path("takes")


@pytest.fixture(scope="module")
def _recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    with Studio(folder) as studio:
        studio.press()
        studio.run(45, lost={3, 4})
        studio.pause(15)
        studio.press()
        studio.take(30, end=Event.DISCARD_TAKE)
        studio.take(15, end=Event.STOP)
        studio.run(1)
    return folder


@pytest.fixture(autouse=True)
def _takes(_recorded, _own_folder):
    shutil.copytree(_recorded, TAKES)


@pytest.fixture
def listed(capsys):
    def run(*args):
        assert main([str(TAKES), "--json", *map(str, args)]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def stored():
    return {path.name: path.read_bytes() for path in TAKES.rglob("*") if path.suffix in (".hdf5", ".mp4")}


def test_it_lists_every_take_and_what_an_export_does_with_it(capsys):
    assert main([str(TAKES)]) == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:4]] == [
        "0 2.0 75% 2 operator - yes pick",
        "1 1.0 100% 0 operator - no: it was discarded pick",
        "2 0.5 100% 0 stop key - no: it ended by the stop key pick",
    ]


def test_judging_rewrites_no_episode(listed, capsys):
    before = stored()
    listed("--failed", 0, 1, "--relabel", 0, "--prompt", "摘\x1b[2J番茄", "--discard", 0)
    assert [path.name for path in list_episodes(TAKES)] == ["episode_2.hdf5"]
    first, second, _ = listed("--restore", 0, 1, "--good", 1)
    assert (first["mark"], first["left_out"], second["left_out"]) == ("failed", "it is marked failed", None)
    assert listed("--unmark", 0)[0]["mark"] is None
    assert read_episode(TAKES / "episode_0.hdf5").task == "摘\x1b[2J番茄"
    assert stored() == before
    main([str(TAKES)])
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "args", [["--discard", "0", "7"], ["--good", "0", "--failed", "0"], ["--relabel", "0"], ["--show", "-1"]]
)
def test_a_slip_changes_nothing(args, listed):
    before = listed()
    assert main([str(TAKES), *args]) == 2
    assert listed() == before


@pytest.mark.parametrize("option", ["--discard", "--restore"])
def test_a_move_that_is_cut_off_leaves_no_half_episode_and_can_be_undone(option, monkeypatch, listed):
    number, rename, done = int(option == "--restore"), Path.rename, []

    def rename_once(source, target):
        if done:
            raise KeyboardInterrupt
        done.append(rename(source, target))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", rename_once)
        assert main([str(TAKES), option, str(number)]) == 1
    assert listed()[number]["discarded"]
    listed("--restore", number)
    assert numbers(read_episode(TAKES / f"episode_{number}.hdf5"))


def test_damaged_files_are_named_and_never_count_as_good(listed):
    (TAKES / "episode_0.notes.json").write_text('{"mark": "fail')
    (TAKES / "episode_2.hdf5").write_bytes(b"cut")
    assert [entry["left_out"] for entry in listed()] == ["it is damaged", "it was discarded", "it is damaged"]


def test_any_frame_of_a_video_can_be_shown():
    video, order = VideoSeeker(TAKES / "episode_0.cam_high.mp4"), [0, 1, 41, 42, 45, 7, 59, 59, 0]
    assert [image_number(video.frame(index)) for index in order] == order


@pytest.mark.realtime
def test_a_take_plays_in_the_browser_with_its_videos():
    command = [sys.executable, "-m", "twin.takes", TAKES, "--show", "0", "--view-port", "0"]
    with open_page() as page, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as player:
        try:
            page.set_default_timeout(90_000)
            page.goto(player.stdout.readline().split()[3] + "/?fixedDpr=0.15")  # For the software renderer.
            page.get_by_text("0.00 of 2.00 s: right engaged").wait_for()
            first = page.locator("img[src^='blob:']").first.get_attribute("src")
            page.get_by_role("textbox").fill("54", force=True)
            page.get_by_text("1.80 of 2.00 s: right not engaged").wait_for()
            page.locator(f"img[src='{first}']").wait_for(state="detached")
            page.get_by_role("checkbox").dispatch_event("click")
            page.get_by_text("s: right engaged").wait_for()
        finally:
            player.send_signal(signal.SIGINT)
    assert player.returncode == 0
