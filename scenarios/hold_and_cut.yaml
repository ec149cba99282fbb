# Scripted, for `--rig torso --arm both`: the right arm holds a stem while the left cuts above it.
frame: world
steps:
  - right:
      - move: {to: [0.45, -0.03, 1.15, -0.2268, 0.8462, 0.2409, 0.4175], seconds: 2.5}
      - gripper: 0
      - hold: 0.8
    left:
      - move: {to: [0.43, 0.14, 1.26, 0.3214, 0.7544, -0.4056, 0.4039], seconds: 2.5}
  - left:
      - move: {by_m: [0.02, -0.13, -0.03], seconds: 1.5}
      - gripper: 0
      - hold: 0.6
      - gripper: 1
      - move: {by_m: [-0.05, 0.15, 0.03], seconds: 1.5}
  - right: {move: {by_m: [-0.08, -0.15, 0], seconds: 1.5}}
  - hold: 0.6
