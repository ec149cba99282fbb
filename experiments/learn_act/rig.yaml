# Small pictures, so that two cores can train on them, and a camera near enough to see the cube in those.
cameras:
  cam_high: {width: 64, height: 64, position_m: [0.8, 0.05, 0.5], look_at_m: [0.4, 0.06, 0.03], fovy_deg: 45}
  cam_wrist: {width: 64, height: 64}
policy:
  state_key: observation.state
  image_keys: {cam_high: observation.images.cam_high, cam_wrist: observation.images.cam_wrist}
  prompt_key: task
