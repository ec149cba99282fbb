"""The twin in other stacks: a ROS 2 node, and a LeRobot plugin, which is a package of its own."""
