"""The Gymnasium env, its joint guard, the MuJoCo arm and task scenes."""

import gymnasium

gymnasium.register("RM75-v0", entry_point="envs.env:ArmEnv")
