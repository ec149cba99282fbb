# A scripted tour for the FR3: down to the table, pick, carry across, place, tilt the hand, and return.
steps:
  - move: {by_m: [0.06, -0.18, -0.26], turn_deg: [0, 0, -20], seconds: 2}
  - gripper: 0
  - hold: 1
  - move: {by_m: [0, 0.18, 0.18], turn_deg: [0, 0, 30], seconds: 1.5}
  - move: {by_m: [0, 0.18, -0.18], turn_deg: [0, 0, 30], seconds: 1.5}
  - gripper: 1
  - hold: 1
  - move: {by_m: [-0.06, -0.18, 0.26], turn_deg: [0, 0, -40], seconds: 2}
  - move: {turn_deg: [0, -25, 0], seconds: 1}
  - circle: {radius_m: 0.08, plane: yz, seconds: 3}
  - move: {turn_deg: [0, 25, 0], seconds: 1}
  - hold: 0.7
