# The Franka Hand with its stock fingers, which open at 45 degrees to the flange's axes.
tcp: [0, 0, 0.1034, 0, 0, -0.3826834, 0.9238795]
mass_kg: 0.73
center_of_mass_m: [-0.01, 0, 0.03]
width_m: 0.204
radius_m: 0.052
jaw_length_m: 0.045
stroke_m: 0.08
grip_force_n: 20
