"""The offline comparison of IK methods on one target trajectory, with its figures and text."""
