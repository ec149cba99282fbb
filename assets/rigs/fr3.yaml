# One Franka FR3 with its hand, upright on a table and facing +x, and a GELLO leader built for it.
demo: fr3_demo
arms:
  right:
    robot: fr3
    tool: franka_hand
    mount: [0, 0, 0, 0, 0, 0, 1]
    start_deg: [0, -20, 0, -135, 0, 115, 45]
    workspace: {min_m: [-0.5, -0.85, 0.005], max_m: [0.9, 0.85, 1.2], cylinder_radius_m: 0.2, speed_m_s: 1.7}
    qp: {j3_reference_deg: 0, j4_min_deg: -35, j4_warn_deg: -50}  # The elbow is straight at -27 degrees.
    # GELLO's example assembly. It names no robot, so a real arm first needs `twin calibrate gello`.
    gello:
      signs: [1, -1, 1, -1, 1, 1, 1]
      offsets_deg: [180, 180, 0, 0, 0, 90, 180]
cameras:
  cam_high: {mount: base, position_m: [0.95, -0.65, 0.75], look_at_m: [0.35, 0, 0.28]}
  cam_wrist: {mount: wrist, position_m: [0.09, 0, -0.08], look_at_m: [0, 0, 0.05], up: [1, 0, 0], fovy_deg: 70}
