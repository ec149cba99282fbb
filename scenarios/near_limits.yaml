# Made to be hard for inverse kinematics: the right arm passes near a joint limit, and then near a singularity.
# Every pose is within reach. It shows how methods behave there, not how often that happens in real work.
steps:
  - hold: 0.3
  # In toward the base, until the elbow is almost fully folded.
  - move: {by_m: [-0.11, 0, -0.125], seconds: 2.5}
  - hold: 0.4
  - move: {by_m: [0.11, 0, 0.125], seconds: 2.5}
  # Out, until the arm is almost straight.
  - move: {by_m: [0.151, 0, 0], seconds: 2.5}
  - hold: 0.4
  - move: {by_m: [-0.151, 0, 0], seconds: 2.5}
  - hold: 0.4
