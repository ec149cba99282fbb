# The RealMan RM65. The URDF is of variant B.
urdf: rm65_b.urdf
base_link: base_link
flange_link: link_6
joints: [joint_1, joint_2, joint_3, joint_4, joint_5, joint_6]
flange_lengths_m: {B: 0.144, ZF: 0.153, 6F: 0.1725, 6FB: 0.1612, B-V: 0.1668, 6FB-V: 0.184}
elbow_joint: 3
# Not published. As for the RM75's joints of the same size.
rotor_inertia_kg_m2: [0.5, 0.5, 0.3, 0.1, 0.1, 0.1]
servo_damping_nms_rad: [500, 500, 250, 80, 80, 80]
# Together they enclose each link's mesh in the vendor's model.
capsules:
  - {link: 0, start_m: [0.001, 0, 0.026], end_m: [0, 0, 0.093], radius_m: 0.063}
  - {link: 1, start_m: [0, 0, 0.175], end_m: [0, 0.022, 0.241], radius_m: 0.057}
  - {link: 2, start_m: [0, -0.025, 0.24], end_m: [0, 0, 0.371], radius_m: 0.043}
  - {link: 2, start_m: [0, 0, 0.41], end_m: [0, 0.024, 0.5], radius_m: 0.05}
  - {link: 3, start_m: [0, -0.02, 0.497], end_m: [0, 0, 0.606], radius_m: 0.036}
  - {link: 4, start_m: [0, 0.002, 0.65], end_m: [0, 0.016, 0.707], radius_m: 0.041}
  - {link: 5, start_m: [0, -0.011, 0.707], end_m: [0, 0, 0.807], radius_m: 0.034}
  - {link: 6, start_m: [0, 0, 0.837], end_m: [0, 0, 0.839], radius_m: 0.04}
never_collide: [[0, 2], [2, 4], [3, 5], [4, 6]]
