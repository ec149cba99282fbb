# Two scripted level circles, then an upright one.
steps:
  - circle: {radius_m: 0.05, turns: 2, seconds: 6}
  - hold: 0.6
  - circle: {radius_m: 0.04, plane: yz, seconds: 3}
  - hold: 0.6
