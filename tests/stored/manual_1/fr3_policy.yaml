extends: fr3
arms:
  right:
    gello: {robot: fr3}  # For a physical leader, take this section from twin.calibrate gello.
policy:
  joint_order: [1, 3, 6, 7, 2, 4, 5]
  mode: chase            # Head for row 10 of each chunk, five times a second.
