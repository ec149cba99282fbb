# Scripted reaches along each axis of the world, each followed by a hold. So down is down on any mount.
frame: world
steps:
  - move: {by_m: [0.08, 0, 0], seconds: 1}
  - hold: 0.6
  - move: {by_m: [0, 0.1, 0], seconds: 1}
  - hold: 0.6
  - move: {by_m: [0, 0, -0.1], seconds: 1}
  - hold: 0.6
  - move: {by_m: [-0.08, -0.1, 0.1], seconds: 1.5}
  - hold: 0.6
