cameras:
  cam_high: {width: 64, height: 48}
  cam_wrist: {enabled: false}
