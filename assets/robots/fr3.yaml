# The Franka Research 3. Its model stays in the franky-sim package.
urdf: assets/fr3.urdf
urdf_package: franky_sim
extra: fr3
base_link: fr3_link0
flange_link: fr3_link8
joints: [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4, fr3_joint5, fr3_joint6, fr3_joint7]
elbow_joint: 4
elbow_straight_deg: -27
rotor_inertia_kg_m2: [0.195, 0.195, 0.195, 0.195, 0.074, 0.074, 0.074]  # As in that package's fr3.xml.
servo_damping_nms_rad: 0  # Unused: the law below drives the joints.
# The gains of GELLO's follower for this arm.
impedance:
  stiffness_nm_rad: [240, 240, 240, 240, 100, 60, 20]
  damping_nms_rad: [20, 20, 20, 10, 10, 10, 5]
  velocity_filter: 0.99
  rate_hz: 1000
# Each encloses that link's collision mesh.
capsules:
  - {link: 0, start_m: [-0.056, -0.001, 0.017], end_m: [-0.001, 0, 0.052], radius_m: 0.106}
  - {link: 1, start_m: [0, 0, 0.193], end_m: [0, -0.054, 0.333], radius_m: 0.078}
  - {link: 2, start_m: [0, 0.054, 0.331], end_m: [0, 0, 0.475], radius_m: 0.077}
  - {link: 3, start_m: [0, 0.001, 0.567], end_m: [0.083, 0.042, 0.647], radius_m: 0.07}
  - {link: 4, start_m: [0, -0.001, 0.733], end_m: [0.083, -0.043, 0.648], radius_m: 0.07}
  - {link: 5, start_m: [0.002, 0.012, 0.788], end_m: [0, 0.066, 1.036], radius_m: 0.068}
  - {link: 6, start_m: [0.022, -0.004, 1.04], end_m: [0.087, 0.002, 1.042], radius_m: 0.076}
  - {link: 7, start_m: [0.082, 0.006, 0.961], end_m: [0.121, -0.033, 0.949], radius_m: 0.05}
never_collide: [[5, 7]]  # Where these two could touch, the hand is near link 5 first.
