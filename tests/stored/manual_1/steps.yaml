start_deg: [0, 25, 0, 80, 0, 75, 0]
steps:
  - move: {by_m: [0.05, 0, 0], turn_deg: [0, 0, 20], seconds: 1}  # Along and about the base's axes.
  - move: {to: [0.3, 0.1, 0.2, 0, 1, 0, 0], seconds: 1.5}
  - circle: {radius_m: 0.04, plane: xy, turns: 1, seconds: 3}
  - gripper: 0                                                    # 0 is closed, 1 is open.
  - fault: {kind: stale_input, seconds: 0.3}                      # Lasts into the steps that follow.
  - hold: 0.5
  - engage: true                                                  # Let go and grip again.
  - hold: 0.5
