# The English phrases of the figures and the analysis. Braces are filled in by the code; zh.yaml has the same keys.
counts: {3: three, 4: four, 5: five, 6: six, 7: seven}
titles:
  - Figure 2-11 TCP tracking error of {count} inverse kinematics methods
  - Figure 2-12 Joint motion constraints of {count} inverse kinematics methods
  - Figure 2-13 Overall performance of {count} inverse kinematics methods
methods: {pinv: Pseudo-inverse, dls: DLS, qp: Optimised QP, predictive: Predictive QP}
ticks: {pinv: Pinv, dls: DLS, qp: QP, predictive: Pred.}
time: Time / s
series:
  position_error_mm: [TCP position error, Position error / mm]
  orientation_error_deg: [TCP orientation error, Orientation error / (°)]
  max_joint_speed_deg_s: [Highest joint speed, Joint speed / (°/s)]
  min_joint_margin: [Smallest normalised joint margin, Joint margin]
log_axis: "(log scale above {:g})"
held: Failed and held
limit: "Limit, {:g}°/s"
panels:
  position_rmse_mm: [Position RMSE, Error / mm]
  orientation_rmse_deg: [Orientation RMSE, Error / (°)]
  max_joint_speed_deg_s: [Peak joint speed, Speed / (°/s)]
  min_joint_margin: [Least joint margin, Normalised margin]
  mean_solve_ms: [Solve time, Time / ms (log scale)]
  success_percent: [Success rate, Success / %]
timings: [Mean, Max]

space: " "
and: " and "
comma: ", "
clauses: ", and "
semicolon: "; "
all: every method
at: "{t_s:.2f} s"
each: {one: "{}", alike: "{} in each case", differ: "{} respectively"}
added_name: "{}"
names: {pinv: the pseudo-inverse, dls: DLS, qp: the optimised QP, predictive: the predictive QP}

sides: {left: left arm, right: right arm}
sources:
  real: This is an offline kinematic comparison on a target trajectory from real teleoperation. According to its file, it was recorded while a teleoperation device drove a physical arm.
  simulated: This is an offline kinematic comparison. The targets were recorded from a teleoperation interface that drove a simulated or emulated arm, and the file does not prove that a person produced them.
  unproven: This is an offline kinematic comparison. The targets were recorded from a teleoperation interface, but the file does not prove that a person drove a physical arm.
  scripted: This is an offline kinematic comparison on a scripted target trajectory, which no person performed.
  policy: This is an offline kinematic comparison. According to their file, the targets come from a policy.
  replay: This is an offline kinematic comparison. The targets were recorded while replaying a trajectory whose source is unknown.
  unknown: This is an offline kinematic comparison. The targets were read from a file that does not state their source.
declared: This is an offline kinematic comparison on a target trajectory from real teleoperation. The experimenter declared that source, {}.
kinds:
  simulated: against the file, which says that the arm was simulated or emulated
  scripted: against the file, which says that the trajectory is scripted
  policy: against the file, which says that a policy produced the trajectory
  replay: while the file says only that it was recorded from a replay
  unproven: and the file does not prove it
  unknown: and the file states none
made_hard: The trajectory was made to be hard, with the aim of taking the arm first near a joint limit and then near the singularity of the straight elbow.
input: The robot is the {robot} {side}, with its tool centre point (TCP) {tcp_mm:.0f} mm from the flange, and it starts at the joint angles ({start}).
episode: "Of the recording's {samples} samples, the longest run with teleoperation active, a valid action and a command sent is used: {valid_samples} samples over {duration_s:.2f} s, at about {rate_hz:.1f} Hz. The recorded joints serve only as the start and as a check. Allowing up to {max_lag_s:g} s of lag, their forward kinematics lie a median {gap_mm:.2f} mm and {gap_deg:.2f}° from the targets."
frames:
  joints: The file holds joint angles. The targets are their forward kinematics, and the methods see only those poses.
  base: The targets are given in the arm's base frame.
  world: The targets were given in the world frame, and moved into the base frame through the arm's mounting pose.
  first: The fixed transform from the targets' frame to the base frame was taken from the first sample. This assumes that the TCP was on its target then, so any tracking error in that sample shifts the whole trajectory.
faults: The scenario's fault and engage steps play no part here.
margins:
  half-range: "m = min_i [min(q_i − q_i,min, q_i,max − q_i) / ((q_i,max − q_i,min) / 2)], the smallest distance to a limit over half the range, which is 1 at mid-range and 0 at a limit"
  range: "m = min_i [min(q_i − q_i,min, q_i,max − q_i) / (q_i,max − q_i,min)], the smallest distance to a limit over the whole range, which is 0.5 at mid-range and 0 at a limit"

tuning:
  rule: The baselines depend on the feedback gain K and the damping μ, so each candidate replays the whole trajectory, and one rule compares them. The highest success rate wins, then the lowest normalised error (the sum of the position and orientation RMSE, each over its tolerance), then the lowest peak joint speed.
  chosen: Both baselines share one gain, which is judged by the mean of their results. Gain and damping are chosen in turn until neither changes, which gives K = {gain_per_s:g} s⁻¹ and μ = {damping:g}, as the two tables below show.
  given: Here the experimenter set the gain of both baselines to K = {gain_per_s:g} s⁻¹, at which the rule selects μ = {damping:g}. The table below has other gains for comparison.
  not_best: By the same rule on the mean of both baselines, the best gain in the table is {best_per_s:g} s⁻¹, so the results below are not the best that they can do.
  same_success: At every gain in the table both baselines succeed in {max_success_percent}% of cycles, with a position RMSE between {min_position_rmse_mm} mm and {max_position_rmse_mm} mm.
  spread: Across the gains in the table, their success rate lies between {min_success_percent}% and {max_success_percent}%, and their position RMSE between {min_position_rmse_mm} mm and {max_position_rmse_mm} mm.
  alone: With a gain of its own, {name} would do best in the table at {gain_per_s:g} s⁻¹, with a success rate of {success_percent}% and a position RMSE of {position_rmse_mm} mm.
  lowest: The chosen gain is the lowest candidate, and lower ones were not tried.
  favoured: The parameters are chosen on the trajectory that also scores them, so DLS is a fixed-damping baseline tuned on this very trajectory, while the optimised QP's parameters were not swept. This favours the baselines, and the values are not the best across trajectories.
gain: Gain K / s⁻¹
damping: Damping μ
chosen: " (used)"
method: Method
metric: Metric
columns:
  success_percent: Success rate / %
  position_rmse_mm: Position RMSE / mm
  orientation_rmse_deg: Orientation RMSE / (°)
  normalised_error: Normalised error
  max_joint_speed_deg_s: Peak joint speed / (°/s)
rows:
  position_rmse_m: Position RMSE / m, eq. (2-25)
  position_rmse_mm: Position RMSE / mm
  orientation_rmse_rad: Orientation RMSE / rad, eq. (2-26)
  orientation_rmse_deg: Orientation RMSE / (°)
  within_tolerance_percent: Cycles tracked within the tolerances / %
  max_joint_speed_deg_s: Peak joint speed / (°/s), eq. (2-27)
  min_joint_margin: Least normalised joint margin, eq. (2-28)
  limited_cycles: Cycles changed by the limiter
  successful_cycles: Successful cycles
  success_percent: Success rate / %
  failed_cycles: Failed cycles
  longest_failure_cycles: Longest run of failed cycles
  mean_solve_ms: Mean solve time / ms
  max_solve_ms: Longest solve time / ms

metrics:
  position_rmse_mm: [position RMSE, " mm"]
  orientation_rmse_deg: [orientation RMSE, °]
  max_joint_speed_deg_s: [peak joint speed, °/s]
  min_joint_margin: [least joint margin, ""]
  success_percent: [success rate, "%"]
  mean_solve_ms: [mean solve time, " ms"]
  max_solve_ms: [longest solve time, " ms"]
verdicts:
  all_level: The three are level in {}.
  qp: Against the better baseline in each measure, the optimised QP's {}.
  lower_is_better: {ahead: "{quantity} is {gap} lower", level: "{quantity} is level", behind: "{quantity} is {gap} higher"}
  higher_is_better: {ahead: "{quantity} is {gap} larger", level: "{quantity} is level", behind: "{quantity} is {gap} smaller"}
accuracy:
  solved: All {count} methods solve all {cycles} cycles, so none ever holds.
  values: Figure 2-11 shows the tracking error over time. The pseudo-inverse, DLS and the optimised QP have a position RMSE of {position_rmse_mm}, and an orientation RMSE of {orientation_rmse_deg}.
  inside_tolerance: All three stay within the convergence tolerances throughout, so each reaches the accuracy that this experiment asks for.
  medians: Their median position error is {}.
  concentrated: For each method, the worst {worst_percent}% of cycles account for over {share_percent}% of the summed squared position error, so the position RMSE mostly reflects brief peaks.
  partial_steps: At this gain an iteration of a baseline removes only part of the error, and the iterations stop once it is within the tolerances, so a residual can remain even while the limiter is idle.
  late: A successful solve does not mean that the tool is there. For {names}, the number of cycles that the limiter changed is {counts}, and the share of cycles tracked within the tolerances is {shares}.
limits: {acceleration: the acceleration limit, speed: the speed limit, joint_limit: a joint limit, elbow_floor: the J4 floor}
peaks:
  position_peak: The position error of {names} peaks at {values}, at {times}.
  orientation_peak: The orientation error peaks at {values}, at {times}.
  why: At those moments, {}.
  clause: "for {names} {text}"
  likewise: Each method is then in the same situation as at its peak in position.
  held: the joints were holding after a failed solve
  solved: the solve succeeded and the limiter was idle, so the error is the solve's residual
  limited: the solve succeeded, but {} kept the joints from reaching the solution in that cycle
  catching_up: the joints were catching up after a hold, held back by {}
  singular: For {}, the arm was then near a singularity.
  auxiliary: The optimised QP then had its {} switched on, and since its pose task is soft too, the solution is a compromise between the tasks.
  floor: Its J4 stood at {angle_deg:.1f}°, and the floor of {floor_deg:g}° applies to it but not to the baselines.
  tasks: {buffer: J4 buffer, manipulability: manipulability task}
held_caption: Strips above the frame mark the holds after failed solves; their colour, and the symbol at the far right of their row, are those of the method's curve.
holds:
  rates: As to reliability, {names} succeed in {rates} of cycles.
  protocol: The baselines do not handle constraints, so a step of theirs that breaks one is rejected whole, while the optimised QP has the same constraints inside its problem. After a failure the joints hold, and if the target moves away the next solve is harder still. The success rates thus describe the methods under this rule for failures.
  total: "{name} fails in {cycles} of the cycles{why}."
  one_kind: ", each time {}"
  mixed: ": {}"
  alike: "{name} fails in the same way, first at {first[t_s]:.2f} s and in {cycles} of the cycles in all, which account for {squared_error_percent:.1f}% of its summed squared position error."
  count: "{} {kind}"
  kinds:
    step_limit: on the step limit
    joint_limit: by leaving a joint's range
    not_converged: by running out of iterations
    stopped_at_joint_limit: by stopping at a joint limit before converging
    stopped_at_elbow_floor: by stopping at the J4 floor before converging
    no_solution: for lack of a valid solution
  causes:
    step_limit: a step of J{joint} exceeds its speed limit
    joint_limit: an iterate takes J{joint} out of its range
    not_converged: the iterations run out before they converge
    stopped_at_joint_limit: the iterations take J{joint} to its limit without converging
    stopped_at_elbow_floor: the iterations take J{joint} to its floor without converging
    no_solution: the solver gives no valid solution
  several: These fall into {holds} holds.
  only: The hold begins at {t_s:.2f} s, when {cause}, and {span}.
  first: The first begins at {t_s:.2f} s, when {cause}, and {span}.
  first_and_longest: The first, which is also the longest, begins at {t_s:.2f} s, when {cause}, and {span}.
  longest: The longest begins at {t_s:.2f} s, when {cause}, and {span}.
  ends: ends after {duration_s:.2f} s
  to_the_end: lasts for the remaining {duration_s:.2f} s
  mostly: the limiter, mostly through {},
  lag: Just before it, {limits} had held the output back in a run of cycles ({cycles} in all), and the error stood at {error_mm:.2f} mm and {error_deg:.2f}°.
  singular: The arm or its last iterate was then near a singularity, with a smallest singular value of {singular_value:.4f}.
  share: The held cycles account for {squared_error_percent:.1f}% of the summed squared position error.
joint_motion:
  values: Figure 2-12 shows the joint motion. The pseudo-inverse, DLS and the optimised QP reach peak joint speeds of {max_joint_speed_deg_s}, and least joint margins of {min_joint_margin}.
  stalled: Since {} held in more than a tenth of the cycles and did not follow the whole trajectory, these two measures cannot rank the methods.
joints:
  speed: For {names}, the fastest joint is {joints}, at {times}.
  catching_up: For {}, that peak comes while catching up after a hold.
  fast_and_singular: For {}, the peak comes near a singularity.
  margin: The joint with the least margin is {joints}, with a distance from its limit of {room}, first reached at {times}.
  tight: So {names} came within {:g}° of a joint limit.
  singular_values: The Jacobian's smallest singular value falls to {values}, {verdict}.
  regular: so no method takes the arm near a singularity
  singular: so {names} came near a singularity, first reaching that value at {times}
cost:
  values: Figure 2-13 gathers the measures. As to cost, the pseudo-inverse, DLS and the optimised QP have mean solve times of {mean_solve_ms}, and longest ones of {max_solve_ms}.
  stalled: These times include failed solves, which may end early or use every iteration, so they are not the cost of normal tracking.
  in_time: No solve exceeds the control period of {:.1f} ms.
  late: The longest solve of {names} exceeds the control period of {:.1f} ms.
  machine: Solve times depend on the computer and its load, and the longest includes the operating system's scheduling.
tally:
  qp: {ahead: "is ahead of both baselines in {}", level: "is level with the better baseline in {}", behind: "is behind the better baseline in {}"}
  added: {ahead: "is ahead in {}", level: "is level in {}", behind: "is behind in {}"}
added:
  terms: Besides these three methods, the experiment includes {}. An added method gets the same targets and the same limiter, and is called once per cycle. Its result must be finite, inside the joint ranges and within its own step limit, but need not converge, so its success rate is only the share of valid solutions and cannot be compared with those of the first three.
  values: "For {name}, the RMSE is {position_rmse_mm} mm and {orientation_rmse_deg}°, the peak joint speed {max_joint_speed_deg_s}°/s, the least joint margin {min_joint_margin} and the mean solve time {mean_solve_ms} ms. Against the best of the first three in each measure, it {tally}."
  caption: A success rate with an asterisk does not require convergence.
conclusion:
  chosen_gain: with the baselines tuned
  given_gain: at the gain that was set for the baselines
  tally: In sum, {terms}, the optimised QP {tally}.
  stalled: However, {} did not follow the whole trajectory; an RMSE that includes such holds is not the accuracy of normal tracking.
  inside_tolerance: Yet all three stay within the convergence tolerances, so the difference in accuracy does not matter at the precision asked for here.
  time:
    ahead: As to cost, the optimised QP's mean solve time of {own} ms is shorter than that of both baselines.
    level: As to cost, the optimised QP's mean solve time of {own} ms is level with that of the faster baseline.
    behind: As to cost, the optimised QP's mean solve time of {own} ms is longer than that of the faster baseline.
  scope: These findings come from an offline replay of one trajectory, and do not extend to other trajectories or to online control of a real arm.
  made_hard: The trajectory was made to be hard, so they do not describe ordinary work either.

document: |
  # 2.3.4 Comparison of {count} inverse kinematics methods

  ## Setup

  {origin}

  The targets are sampled at {rate_hz:g} Hz, with linear interpolation in position and shortest-arc spherical interpolation in orientation, which gives {cycles} control cycles over {duration_s:.2f} s. Each method replays them on its own, with the same model, start and time axis, and the joints follow their commands ideally. No arm is connected, no motor, network or contact is modelled, and no workspace limit or collision check applies, so this is not an online comparison on hardware.

  The Jacobian pseudo-inverse and damped least squares (DLS) are the baselines for the optimised QP. Both turn the pose error e into the same tool velocity v = Ke, where K is the feedback gain. The pseudo-inverse takes dq/dt = J⁺v and DLS takes dq/dt = Jᵀ(JJᵀ + μ²I)⁻¹v, where J is the Jacobian and μ the damping; neither has a null-space task. These three methods take from 1 to {max_iterations} iterations per target, and converge at errors of at most {position_tolerance_m:g} m and {orientation_tolerance_rad:g} rad. Every iterate must be finite and inside the joint limits, and no step may exceed the joint speed limit times the control period. A converged solution then passes one shared joint limiter, which allows {speed_deg_s:g}°/s and {acceleration_deg_s2:g}°/s² and brakes before a joint limit. A cycle that does not converge or breaks one of these conditions is a failure: the joints stop at once and hold their last safe state, while the target moves on. This stop is idealised, and exempt from the acceleration limit.

  ## Choice of the baselines' parameters

  {tuning}

  **Table. Sweep of the baselines' gain (DLS with μ = {damping:g})**

  {gain_sweep}

  **Table. Sweep of the DLS damping (K = {gain_per_s:g} s⁻¹)**

  {damping_sweep}

  ## Measures

  A cycle's tracking error is its target (p_d, R_d) against the TCP's pose (p, R) at its end. Over N cycles, the position root mean square error (RMSE) of equation (2-25) is √(Σ‖p_d − p‖² / N), and the orientation RMSE of equation (2-26) is √(Σ‖Log(RᵀR_d)‖² / N). The peak joint speed of equation (2-27) is the largest |Δq_i| / Δt of any joint and cycle, and the normalised joint margin of equation (2-28) is {margin_formula}. Solve times cover the inverse kinematics alone, without the sweeps, over {timed_replays} timed repeats after a warm-up. Below, two values are called level if they differ by at most {level_percent}% of the larger, and success rates only if they are equal. An arm is near a singularity if the smallest singular value of its TCP Jacobian, in metres and radians, is below {near_singular:g}. The table gathers the results.

  **Table. Results of the {count} inverse kinematics methods**

  {results}

  ## Results and analysis

  {accuracy}

  {error_peaks}

  ![{titles[0]}]({figures[0]}.png)

  **{titles[0]}.** (a) Position error; (b) orientation error. {held_caption}

  {failures}

  {joint_motion}

  {joint_events}

  ![{titles[1]}]({figures[1]}.png)

  **{titles[1]}.** (a) The highest absolute joint speed, with the {speed_deg_s:g}°/s limit as a horizontal dashed line; (b) the smallest normalised joint margin, where higher is further from the joint limits.

  {cost}

  {added}

  ![{titles[2]}]({figures[2]}.png)

  **{titles[2]}.** (a) Position RMSE; (b) orientation RMSE; (c) peak joint speed; (d) least normalised joint margin; (e) mean and longest solve time; (f) success rate. Higher is better in (d) and (f), lower elsewhere. {added_caption}

  {conclusion}

  ## Addition to the method of section 2.3.2

  The optimised QP solves one quadratic programme per iteration. Besides the soft six-dimensional pose task, the kinetic-energy regularisation and the joint position and speed constraints of section 2.3.2, it has three auxiliary parts. First, a soft guide of weight {qp[j3_weight]:g} draws J3 toward {qp[j3_reference_deg]:g}°, by no more than {qp[j3_guide_deg_s]:g}°/s times the control period in each iteration, so that the elbow does not swing to and fro under the acceleration limit. Second, J4 has a hard floor at {qp[j4_min_deg]:g}°, which is a constraint of the programme and for which the joint limiter also brakes; an elbow that starts beyond it may not straighten further. Within {qp[j4_warn_deg]:g}° a soft task pulls J4 back to that angle, with a weight that rises linearly from 0 to {qp[j4_weight]:g} at the floor. Third, a six-dimensional manipulability task acts once the Jacobian's smallest singular value is below {qp[manipulability_sigma_warn]:g}, with a weight that rises linearly from 0 to {qp[manipulability_weight]:g} at {qp[manipulability_sigma_stop]:g}. After a failed solve the iterates are dropped, the last safe output is held, and the next cycle starts from the current joints.
