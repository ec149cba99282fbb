arms:
  right:
    servo: servo_right.yaml
    tool: {name: omnipic, tcp: [0, 0, 0.165, 0, 0, 0, 1]}
    gello: {robot: rm75, signs: [1, -1, 1, -1, 1, 1, 1], offsets_deg: [0, 90, 0, 180, 0, 0, 270]}
cameras:
  cam_high: {width: 32, height: 24}
  cam_wrist: {enabled: false}
