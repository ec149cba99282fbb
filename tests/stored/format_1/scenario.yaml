steps:
  - gripper: 0
  - move: {by_m: [0.02, 0, 0], turn_deg: [0, 0, 5], seconds: 0.6}
  - hold: 0.1
