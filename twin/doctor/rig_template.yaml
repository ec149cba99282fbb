## A rig states only what differs from the default one. Remove the "# " before the lines that you need,
## and before the lines above them that they are indented under. What you state counts as measured.
## Poses are [x, y, z, qx, qy, qz, qw], in metres.

# extends: default                   # The bundled rig to start from: default, torso, rm65 or fr3.
# rate_hz: 90
# command_timeout_s: 0.12            # Older feedback or input stops the arm.

# arms:
#   left: absent                     # Otherwise it is an obstacle. For two arms, fill it in like the right one.
#   right:
#     host: ADDRESS                  # HOST or HOST:PORT of the controller.
#     robot: {variant: B}            # Or ZF, 6F, 6FB, B-V, 6FB-V. The doctor reads it from the arm.
#     mount:                         # The base in the world frame, whose z points up.
#       position_m: [0, -0.35, 0]
#       rpy_deg: [0, 0, 0]           # About x, then y, then z. The right arm of `torso` has [45, 0, 0].
#     workspace:                     # Where the TCP may go.
#       frame: base                  # Or world, which is easier to measure on a tilted mount.
#       min_m: [-0.30, -0.70, 0.02]
#       max_m: [0.85, 0.70, 1.10]
#     start_deg: [103.4, -23.2, -89.57, 82.0, -29.1, 68.1, 11.3]   # Of `default`. Leave it out for another rig.
#     speed_scale: 0.25              # Raise it step by step, up to 1.
#     servo: servo_right.yaml        # From `twin calibrate servo`. Commands then compensate the lag.
#     tool:
#       name: omnipic
#       tcp: [0, 0, 0.16, 0, 0, 0, 1]    # In the flange frame.
#       mass_kg: 0.43                # These two are written to the controller as its payload.
#       center_of_mass_m: [0, 0, 0.06]
#       gripper:
#         driver: omnipicker         # Or realman, digital, none.
#         voltage_v: 24              # Switches the tool connector on: look it up in the tool's manual.
#         speed: 0.5
#         force: 0.3
#     limits:
#       speed_deg_s: 180
#       acceleration_deg_s2: 300
#       max_lead_deg: 10             # How far a command may be from the measured joint.
#     realman:
#       feedback: udp                # Or poll.
#       high_follow: false           # Needs rate_hz of 100 or more.

# collisions:
#   table_height_m: 0                # In the world frame; null for no table.
#   boxes:
#     - {name: shelf, pose: [0.9, 0.5, 0.4, 0, 0, 0, 1], size_m: [0.2, 0.4, 0.8]}
