# Scripted reaches along each axis, each followed by a hold.
steps:
  - move: {by_m: [0.08, 0, 0], seconds: 1}
  - hold: 0.6
  - move: {by_m: [0, 0.1, 0], seconds: 1}
  - hold: 0.6
  - move: {by_m: [0, 0, -0.1], seconds: 1}
  - hold: 0.6
  - move: {by_m: [-0.08, -0.1, 0.1], seconds: 1.5}
  - hold: 0.6
