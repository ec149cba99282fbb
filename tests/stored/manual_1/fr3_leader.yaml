extends: fr3
arms:
  right:
    gello:
      robot: fr3
      signs: [1, -1, 1, -1, 1, 1, 1]
      offsets_deg: [180, 180, 0, 0, 0, 90, 180]
