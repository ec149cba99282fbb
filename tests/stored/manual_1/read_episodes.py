from pathlib import Path
from twin.episodes.recorded import list_episodes, read_episode

for path in list_episodes(Path("DIR")):
    episode = read_episode(path)
    for state, rgb in zip(episode.states, episode.frames("cam_high")):
        print(dict(zip(episode.names, state)), rgb.shape)
