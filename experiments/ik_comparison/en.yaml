# The English phrases of the figures and the analysis. Braces are filled in by the code; zh.yaml has the same keys.
counts: {3: three, 4: four}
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
semicolon: "; "
sides: {left: left arm, right: right arm}
sources:
  real: This is an offline kinematic comparison on a target trajectory from real teleoperation.
  simulated: This is an offline kinematic comparison. The episode says that its targets come from teleoperating a simulated arm.
  scripted: This is an offline kinematic comparison on a scripted target trajectory, which no person performed.
  policy: This is an offline kinematic comparison. The episode says that its targets come from a policy.
  replay: This is an offline kinematic comparison. The targets were recorded while replaying a trajectory whose source is unknown.
  unknown: This is an offline kinematic comparison. The source of the target trajectory is unknown.
declared: "The user declared that source with `--source real`; the file's own label is \"{}\"."
kinds: {simulated: teleoperation in simulation, scripted: scripted, policy: policy, replay: replay, unknown: none}
input: The input is {path}, for the {robot} {side} with the tool {tool} in the rig {rig}. All methods start at the joint angles [{start}]°.
episode: "Of the episode's {samples} samples, the longest run with teleoperation active, a valid action and a command sent is used: samples {first_sample} to {last_sample} ({valid_samples} samples, {duration_s:.2f} s, about {rate_hz:.1f} Hz). The recorded joints serve only as the start and as a check: allowing up to {max_lag_s:g} s of lag, their forward kinematics lie a median {gap_mm:.2f} mm and {gap_deg:.2f}° from the targets (tolerance {tolerance_mm:g} mm and {tolerance_deg:g}°)."
frames:
  base: The targets are given in the arm's base frame.
  world: The targets were given in the world frame, and moved into the base frame through the rig's mount (`--frame world`).
  first: The fixed transform from the targets' frame to the base frame was taken from the first sample (`--frame first`). This assumes that the TCP was on its target then; any tracking error in that sample shifts the whole trajectory.
faults: The scenario's fault and engage steps play no part here.
margins:
  half-range: "`m_k = min_i [ min(q_i,k − q_i,min, q_i,max − q_i,k) / ((q_i,max − q_i,min) / 2) ]`, the distance to the nearer limit over half the range, which is 1 at mid-range and 0 at a limit"
  range: "`m_k = min_i [ min(q_i,k − q_i,min, q_i,max − q_i,k) / (q_i,max − q_i,min) ]`, the distance to the nearer limit over the whole range, which is 0.5 at mid-range and 0 at a limit"

damping: Damping μ
chosen: " (chosen)"
normalised_error: Normalised error
metric: Metric
rows:
  position_rmse_m: Position RMSE / m, eq. (2-25)
  position_rmse_mm: Position RMSE / mm
  orientation_rmse_rad: Orientation RMSE / rad, eq. (2-26)
  orientation_rmse_deg: Orientation RMSE / (°)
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
finding: "- By {quantity}, from best to worst: {order}. {verdict}"
alone: "{names} ({value})"
tied: "{names} (tied, {value})"
then: ", then "
verdicts:
  wins: Optimised QP beats both baselines.
  ties: Optimised QP ties with {}.
  loses: Optimised QP loses to {}.
tally:
  wins: beats both baselines in {}
  ties: ties with the better baseline in {}
  loses: loses to the better baseline in {}
conclusion: In sum, on this trajectory and leaving solve time aside, Optimised QP {}. This holds only for this trajectory and these parameters.
events:
  solved: "{name} solved all {cycles} cycles."
  failed: "{name} failed and held in {failed_cycles} cycles, at most {longest_failure_cycles} in a row ({longest_s:.2f} s)."
  peak: Its position error peaks at {max_position_error_mm:.3f} mm at {max_position_error_at_s:.2f} s, and the limiter changed its output in {limited_cycles} cycles.
  stuck: Since the joints stand still during a hold while the target moves on, its RMSE includes that gap, and its joint speed and margin are not those of an arm that followed the trajectory.
  at_limit: Its margin falls below 0.01, so a joint is at or next to a limit.
at_full_step: "{name} succeeds in {success_percent}% of cycles, with an RMSE of {position_rmse_mm} mm and {orientation_rmse_deg}°"
cost: As to cost, the mean solve time of Optimised QP is {ratio:.2f} times that of the faster baseline. The control period is {period_ms:.1f} ms, and {deadline}. Solve times depend on the machine and its load, and the longest includes the operating system's scheduling.
in_time: no method's longest solve exceeds it
late: the longest solve of {} exceeds it
predictive: Predictive QP is this project's default solver, `predictive`, here without servo lag or collision constraints. It solves once per cycle, with the speed and acceleration limits inside its problem, so it passes the same hard checks but no convergence test. Its success rate is the share of valid solutions, and does not mean the same as that of the other three.

document: |
  # 2.3.4 Comparison of {count} inverse kinematics methods

  ## Data and scope

  {origin}

  The targets are resampled to {rate_hz:g} Hz (linear in position, shortest-arc SLERP in orientation, both end poses kept), which gives {cycles} cycles over {duration_s:.2f} s. Each method replays them on its own, with the same URDF, start and time axis, and the joints follow the limiter's output ideally. No arm is connected, and no motor, network or contact is modelled: this is not an online comparison on hardware. The targets pass no TCP limit or collision check.

  The pseudo-inverse, damped least squares (DLS) and the optimised QP take from 1 to {max_iterations} iterations per target, and converge at errors of at most {position_tolerance_m:g} m and {orientation_tolerance_rad:g} rad. Every iterate must be finite, inside the URDF's position range, and no further from the last than the URDF's speed limit times 1/{rate_hz:g} s. A valid solution then passes the controller's own joint limiter ({speed_deg_s:g}°/s, {acceleration_deg_s2:g}°/s², braking before a joint limit). A cycle that does not converge or breaks a hard check is a failure: the joints hold their last safe state at once, at zero speed, and time goes on. Solve times cover one cycle's inverse kinematics alone, over {timed_replays} timed replays after one warm-up, whose trajectories were checked to agree.

  Both baselines use the same Jacobian and the same feedback gain: v_d = K·[e_p; e_R] with K = {gain_per_s:g} s⁻¹, so an iteration removes about {gain_share:.0%} of the error. The pseudo-inverse takes dq/dt = J⁺·v_d and DLS takes dq/dt = Jᵀ(JJᵀ + μ²I)⁻¹·v_d, with no null-space task. A higher gain breaks the step limit sooner, and a lower one runs out of iterations sooner. A baseline stops iterating once it is within the tolerances, so its error and its solve time both depend on K.

  ## Choice of the DLS damping

  Each candidate replays the whole trajectory. The highest success rate wins, then the lowest normalised error (position RMSE / {position_tolerance_m:g} + orientation RMSE / {orientation_tolerance_rad:g}), then the lowest peak joint speed. This selects μ = {damping:g}. DLS is thus a fixed-damping baseline tuned on this very trajectory, which favours it; the value is not the best across trajectories. The sweep is not counted in the solve times.

  {sweep}

  ## Metrics and results

  Equations (2-25) to (2-28) are assumed to be as follows; check them against the report before quoting. N is the number of cycles, and the error of cycle k is its target against the TCP at its end.

  - Equation (2-25), position RMSE: `sqrt( Σ ‖p_d,k − p_k‖² / N )`.
  - Equation (2-26), orientation RMSE: `sqrt( Σ ‖Log(R_kᵀ R_d,k)‖² / N )`.
  - Equation (2-27), peak joint speed: `max_k max_i |q_i,k − q_i,k−1| / Δt`.
  - Equation (2-28), normalised joint margin: {margin_formula}. The table gives its minimum over the trajectory.

  {results}

  ## Figures and captions

  ![{titles[0]}]({figures[0]}.png)

  **{titles[0]}.** (a) Position error; (b) orientation error. Where solves fail, a strip above the frame marks that method's holds; the symbol at its right end is the marker of the method's curve.

  ![{titles[1]}]({figures[1]}.png)

  **{titles[1]}.** (a) The highest absolute speed of the seven joints, with the {speed_deg_s:g}°/s limit dashed; (b) the smallest normalised joint margin, where higher is further from the joint limits.

  ![{titles[2]}]({figures[2]}.png)

  **{titles[2]}.** (a) Position RMSE; (b) orientation RMSE; (c) peak joint speed; (d) least normalised joint margin; (e) mean and longest solve time; (f) success rate. Higher is better in (d) and (f), lower elsewhere. Each bar carries its value.

  ## Analysis

  Values that are equal to the digits shown count as a tie.

  {findings}

  {events}

  The baselines' results depend on their gain. For comparison, at the full-step gain K = {rate_hz:g} s⁻¹, {full_step}.

  {cost}

  {conclusion}

  ## Addition to the method of section 2.3.2

  The optimised QP is the controller's `iterative` solver, which solves one Placo QP per iteration. Besides section 2.3.2's soft six-dimensional pose task (on the flange, with weight 1 for position and for orientation), kinetic-energy regularisation (1e-06) and the URDF's position and speed constraints, it has:

  - A soft J3 guide toward {qp[j3_reference_deg]:g}°, of weight {qp[j3_weight]:g}. An iteration asks J3 to approach at no more than {qp[j3_guide_deg_s]:g}°/s, or the elbow would swing to and fro under the acceleration limit.
  - A hard J4 floor at {qp[j4_min_deg]:g}°, and a soft buffer that pulls J4 back to {qp[j4_warn_deg]:g}°, with a weight that rises linearly from 0 there to {qp[j4_weight]:g} at the floor. A J4 that starts below the floor may not fall further, and an elbow bent the other way gets the mirror image.
  - A six-dimensional manipulability task, once the smallest singular value of the TCP Jacobian is below {qp[manipulability_sigma_warn]:g}, with a weight that rises linearly from 0 there to {qp[manipulability_weight]:g} at {qp[manipulability_sigma_stop]:g}.
  - Recovery from failure: the iterates are dropped, the last safe output is held, and the next cycle starts from the current joints.

  {predictive}
