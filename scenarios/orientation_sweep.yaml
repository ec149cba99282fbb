# Scripted turns about each base axis, with the TCP in place.
steps:
  - move: {turn_deg: [20, 0, 0], seconds: 1.2}
  - hold: 0.6
  - move: {turn_deg: [-40, 0, 0], seconds: 2}
  - hold: 0.6
  - move: {turn_deg: [20, 0, 0], seconds: 1.2}
  - move: {turn_deg: [0, -25, 0], seconds: 1.2}
  - hold: 0.6
  - move: {turn_deg: [0, 25, 0], seconds: 1.2}
  - move: {turn_deg: [0, 0, 40], seconds: 1.5}
  - hold: 0.6
  - move: {turn_deg: [0, 0, -40], seconds: 1.5}
  - hold: 0.6
