import gymnasium

env = gymnasium.make("envs:RM75-v0", backend="sim", arm="left")
observation, info = env.reset(seed=0)
action = observation + 0.1
for _ in range(90):
    observation, reward, terminated, truncated, info = env.step(action)
env.close()
