"""The robot, tools and rig as data, with their typed loaders."""
