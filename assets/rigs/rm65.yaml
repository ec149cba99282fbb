# One RM65-B, upright on a table and facing +x.
arms:
  right:
    robot: rm65
    tool: omnipic
    mount: [0, 0, 0, 0, 0, 0, 1]
    start_deg: [0, -10, -75, 0, -65, 180]
    qp: {j4_min_deg: -10, j4_warn_deg: -25}  # Of the elbow, which is joint 3 here.
cameras:
  cam_high: {mount: base, position_m: [0.5, -0.62, 0.48], look_at_m: [0.27, 0, 0.22]}
  cam_wrist: {mount: wrist, position_m: [-0.09, 0, -0.08], look_at_m: [0, 0, 0.05], up: [-1, 0, 0], fovy_deg: 70}
