"""Episodes in ACT and ALOHA's layout, such as `twin.export --format act` writes. They hold no times."""

from pathlib import Path

from twin.episodes import lookup
from twin.episodes.format import ACTION, FORMAT_VERSION, FPS, QPOS, SOURCE
from twin.scenario.files.datasets import frames_to_play
from twin.scenario.files.table import Table, held
from twin.scenario.read_options import ReadOptions


def is_act(path: Path) -> bool:
    """Rather than one of our own episodes or the specification's, which have their poses and flags under `debug`."""
    with lookup.opened(path) as file:
        return FORMAT_VERSION not in file.attrs and "debug" not in file and ("observations" in file or ACTION in file)


def act_table(path: Path, joint_count: int, options: ReadOptions) -> Table:
    where = str(path)
    with lookup.opened(path) as file:
        paths = {part: name for part, name in (("state", QPOS), ("action", ACTION)) if name in file} or {"state": QPOS}
        parts = {part: lookup.read_table(file, name, where) for part, name in paths.items()}
        names, source = (lookup.texts(file, name) if name in file.attrs else [] for name in ("names", SOURCE))
        is_ours = bool(names and source) and "frames" in file.attrs
        rates = [float(file.attrs[name]) for name in ("fps", "frame_rate") if name in file.attrs]
        unread = [name for name in map(str, file) if name not in ("observations", ACTION)]
    played, columns, values = frames_to_play(parts, dict.fromkeys(parts, names), joint_count, options, where)
    return Table(
        f"an ACT episode ({played})",
        columns,
        held(values),
        "frame",
        {"angle": "rad"},
        next(iter(rates), FPS if is_ours else None),
        unread=unread,
        source="scripted" if source == ["scripted"] else "unknown",
    )
