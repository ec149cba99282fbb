# A parallel gripper. Only the TCP is a measured value: the rest shapes the twin and is never sent to a real arm.
tcp: [0, 0, 0.16, 0, 0, 0, 1]
mass_kg: 0.43
center_of_mass_m: [0, 0, 0.06]
radius_m: 0.036
jaw_length_m: 0.06
stroke_m: 0.08
