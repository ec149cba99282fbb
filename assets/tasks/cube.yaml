prompt: put the cube in the bowl
objects:
  cube:
    box_m: [0.04, 0.04, 0.04]
    colour: [0.9, 0.1, 0.08]
    position_m: [0.42, -0.04, 0]
    spread_m: [0.05, 0.06, 0]
    spread_deg: 30
  bowl:
    bowl_m: [0.15, 0.05]
    colour: [0.15, 0.3, 0.7]
    position_m: [0.38, 0.19, 0]
    spread_m: [0.03, 0.02, 0]
success:
  - {object: cube, inside: bowl}
