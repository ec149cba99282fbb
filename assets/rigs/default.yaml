# Two RM75-B arms, upright on a table and facing +x. Fields that are not here take the defaults of assets/rig.py.
arms:
  left:
    robot: rm75
    tool: minisci
    mount: [0, 0.35, 0, 0, 0, 0, 1]
    start_deg: [-103.4, -23.2, 89.57, 82.0, 29.1, 68.1, -11.3]
    qp: {j3_reference_deg: 89.57}
  right:
    robot: rm75
    tool: omnipic
    mount: [0, -0.35, 0, 0, 0, 0, 1]
    start_deg: [103.4, -23.2, -89.57, 82.0, -29.1, 68.1, 11.3]
cameras:
  cam_high: {mount: base, position_m: [0.5, -0.62, 0.48], look_at_m: [0.27, 0, 0.22]}
  cam_wrist: {mount: wrist, position_m: [-0.09, 0, -0.08], look_at_m: [0, 0, 0.05], up: [-1, 0, 0], fovy_deg: 70}
