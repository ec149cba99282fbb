"""The real `openpi-client` talks to our server. `nox -s interop` names its environment's Python in a variable."""

import itertools
import os
import subprocess
from pathlib import Path

import numpy as np

from twin import trials
from twin.episodes.learning import actions
from twin.episodes.recorded import list_episodes, read_episode
from twin.inputs.policy.messages import fit_square

FRAME = 40


def test_openpi_client_gets_the_actions_that_followed_a_recorded_frame(serve):
    assert trials.main(["--count", "2", "--record", "demos"]) == 0
    episode = read_episode(list_episodes(Path("demos"))[1])
    high, wrist = (next(itertools.islice(episode.frames(name), FRAME, None)) for name in ("cam_high", "cam_wrist"))
    observation = {
        "observation/state": episode.states[FRAME],
        "observation/image": high,
        "observation/wrist_image": wrist,
    }
    np.savez("observation.npz", **observation)
    _, address = serve("policy", "demos")
    command = [
        os.environ["OPENPI"],
        "-P",
        Path(__file__).with_name("openpi_ask.py"),
        address,
        "observation.npz",
        "got.npz",
    ]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": "", "no_proxy": "127.0.0.1"}, check=True, timeout=60)

    got = np.load("got.npz")
    assert got["actions"].dtype == np.float32
    followed = actions(episode, np.arange(len(episode.states)), "state", 10)[FRAME : FRAME + 50]
    np.testing.assert_allclose(got["actions"], followed, atol=0.02)
    np.testing.assert_array_equal(got["steps"], got["actions"][:3])
    assert got["shrunk"].shape == (50, 8)
    np.testing.assert_array_equal(got["small"], fit_square(high, 224))
    assert got["infer_ms"] > 0
    assert got["joint_names"].tolist() == episode.names[:7]
    assert "no 'observation/state'" in str(got["error"])
