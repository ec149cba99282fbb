arms:
  left: absent
  right:
    mount: [0, 0, 0, 0, 0, 0, 1]
    tool: {name: omnipic, tcp: [0, 0, 0.165, 0, 0, 0, 1]}
    limits: {speed_deg_s: 120}
collisions:
  boxes:
    - {name: shelf, pose: [0.8, 0, 0.4, 0, 0, 0, 1], size_m: [0.2, 0.6, 0.8]}
