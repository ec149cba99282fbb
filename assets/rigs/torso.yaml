# Two RM75-B arms on the shoulders of a torso that faces +x. Each leans outward by 45 degrees.
arms:
  left:
    robot: rm75
    tool: minisci
    mount: {position_m: [0, 0.12, 1.1], rpy_deg: [-45, 0, 0]}
    start_deg: [-45, 8, 34, 87, 23, 62, -14]  # The tool points down, and a little forward and inward.
    workspace: {frame: world, min_m: [-0.3, -0.4, 0.6], max_m: [0.85, 1.1, 2.1]}
    qp: {j3_reference_deg: 34}
  right:
    robot: rm75
    tool: omnipic
    mount: {position_m: [0, -0.12, 1.1], rpy_deg: [45, 0, 0]}
    start_deg: [45, 8, -34, 87, -23, 62, 14]
    workspace: {frame: world, min_m: [-0.3, -1.1, 0.6], max_m: [0.85, 0.4, 2.1]}
    qp: {j3_reference_deg: -34}
collisions:
  table_height_m: 0  # The floor.
  boxes:
    - {name: torso, pose: [0, 0, 0.575, 0, 0, 0, 1], size_m: [0.2, 0.24, 1.15]}
cameras:
  cam_high: {mount: world, position_m: [0.05, 0, 1.75], look_at_m: [0.4, 0, 1.12], fovy_deg: 80}  # As a head would see.
  cam_wrist: {mount: wrist, position_m: [-0.09, 0, -0.08], look_at_m: [0, 0, 0.05], up: [-1, 0, 0], fovy_deg: 70}
