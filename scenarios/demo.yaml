# A scripted tour: reach, pick, carry, turn the wrist, draw a circle, and return.
steps:
  - move: {by_m: [0.06, -0.06, -0.08], seconds: 1.2}
  - gripper: 0
  - hold: 0.8
  - move: {by_m: [-0.04, 0.14, 0.12], turn_deg: [0, 0, 30], seconds: 1.8}
  - move: {turn_deg: [0, -25, 0], seconds: 1}
  - circle: {radius_m: 0.05, plane: yz, seconds: 3}
  - move: {turn_deg: [0, 25, 0], seconds: 1}
  - gripper: 1
  - move: {by_m: [-0.02, -0.08, -0.04], turn_deg: [0, 0, -30], seconds: 1.5}
  - hold: 0.7
