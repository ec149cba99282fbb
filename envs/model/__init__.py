"""How an arm moves: its kinematics, its limits and its servo."""
