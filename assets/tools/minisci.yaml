# Picking scissors. Only the TCP is a measured value: the rest shapes the twin and is never sent to a real arm.
tcp: [0, 0, 0.19, 0, 0, 0, 1]
mass_kg: 0.5
center_of_mass_m: [0, 0, 0.07]
radius_m: 0.032
jaw_length_m: 0.07
stroke_m: 0.04
