import gymnasium
import numpy as np

from twin.tcp_env import TcpControl

env = TcpControl(gymnasium.make("envs:RM75-v0"))
observation, info = env.reset()
pose = info["tcp_pose"][0] + [0, 0, 0.05, 0, 0, 0, 0]
for _ in range(90):
    observation, reward, terminated, truncated, info = env.step(np.append(pose, 1))
env.close()
