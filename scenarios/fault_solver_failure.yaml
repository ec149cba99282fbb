# Solves fail for a while: the arm holds, then recovers with no stop.
steps:
  - move: {by_m: [0.03, 0, 0], seconds: 0.6}
  - fault: {kind: solver_failure, seconds: 0.3}
  - move: {by_m: [0, 0.04, 0], seconds: 0.8}
  - hold: 0.6
