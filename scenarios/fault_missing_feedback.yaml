# The first feedback never comes: no solve, no command, and one slow stop.
steps:
  - fault: {kind: missing_feedback, seconds: 1}
  - move: {by_m: [0.03, 0, 0], seconds: 0.6}
