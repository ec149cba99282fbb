# The grip is let go: one slow stop, and motion again only with the next grip.
steps:
  - move: {by_m: [0.03, 0, 0], seconds: 0.6}
  - fault: {kind: grip_release, seconds: 0.5}
  - hold: 0.5
  - move: {by_m: [0, 0.04, 0], seconds: 0.8}
  - hold: 0.6
