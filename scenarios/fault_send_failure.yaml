# A command cannot be sent: one slow stop, and no command after it.
steps:
  - move: {by_m: [0.03, 0, 0], seconds: 0.6}
  - fault: {kind: send_failure, seconds: 0.3}
  - move: {by_m: [0, 0.04, 0], seconds: 0.8}
  - hold: 0.6
