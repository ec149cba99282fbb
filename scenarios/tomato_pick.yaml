# Sixteen scripted seconds of picking two tomatoes: reach, grip, twist off, pull back, and drop into a basket.
steps:
  - gripper: 1
  - hold: 0.3
  # The first hangs ahead and to the left.
  - move: {to: [0.50, 0.08, 0.26, -0.0790, 0.9029, 0.0368, 0.4210], seconds: 1.5}
  - move: {by_m: [0.045, 0.008, -0.04], seconds: 0.8}
  - gripper: 0
  - hold: 0.5
  - move: {turn_deg: [30, 5, -26], seconds: 0.9}
  - move: {by_m: [-0.04, -0.007, 0.03], seconds: 0.6}
  - move: {to: [0.30, -0.17, 0.14, 0, 0.9962, 0, 0.0872], seconds: 1.8}
  - gripper: 1
  - hold: 0.6
  # The second hangs higher, and further out.
  - move: {to: [0.57, -0.12, 0.33, 0, 0.8434, 0, 0.5373], seconds: 2}
  - move: {by_m: [0.07, 0, -0.03], seconds: 1}
  - gripper: 0
  - hold: 0.5
  - move: {turn_deg: [-36, 0, 17], seconds: 0.9}
  - move: {by_m: [-0.06, 0, 0.02], seconds: 0.6}
  - move: {to: [0.30, -0.17, 0.14, 0, 0.9962, 0, 0.0872], seconds: 2}
  - gripper: 1
  - hold: 0.5
  - move: {to: [0.38, -0.06, 0.24, 0, 0.9659, 0, 0.2588], seconds: 1.2}
  - hold: 0.3
