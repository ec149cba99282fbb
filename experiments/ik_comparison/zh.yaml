# The Chinese phrases of the figures and the analysis. Braces are filled in by the code; en.yaml has the same keys.
counts: {3: 三, 4: 四}
titles:
  - 图 2-11 {count}种逆运动学方法末端位姿跟踪误差对比
  - 图 2-12 {count}种逆运动学方法关节运动约束对比
  - 图 2-13 {count}种逆运动学方法综合性能指标对比
methods: {pinv: 伪逆法, dls: DLS 法, qp: 优化 QP 法, predictive: 预测 QP 法}
ticks: {pinv: 伪逆, dls: DLS, qp: QP, predictive: 预测}
time: 时间 / s
series:
  position_error_mm: [末端位置误差, 位置误差 / mm]
  orientation_error_deg: [末端姿态误差, 姿态误差 / (°)]
  max_joint_speed_deg_s: [最大关节速度, 关节速度 / (°/s)]
  min_joint_margin: [最小归一化关节安全裕度, 安全裕度]
log_axis: "（{:g} 以上为对数刻度）"
held: 失败保持区间
limit: "速度上限 {:g}°/s"
panels:
  position_rmse_mm: [位置 RMSE, 误差 / mm]
  orientation_rmse_deg: [姿态 RMSE, 误差 / (°)]
  max_joint_speed_deg_s: [最大关节速度, 速度 / (°/s)]
  min_joint_margin: [最小关节安全裕度, 归一化裕度]
  mean_solve_ms: [求解时间, 时间 / ms（对数刻度）]
  success_percent: [求解成功率, 成功率 / %]
timings: [平均, 最大]

space: ""
and: 、
comma: 、
semicolon: ；
sides: {left: 左臂, right: 右臂}
sources:
  real: 本实验是基于真实遥操作目标轨迹的离线运动学对比。
  simulated: 本实验是离线运动学对比，episode 标明目标轨迹来自对仿真机械臂的遥操作。
  scripted: 本实验是基于脚本生成目标轨迹的离线运动学对比，轨迹并非由人操作产生。
  policy: 本实验是离线运动学对比，episode 标明目标轨迹由策略模型产生。
  replay: 本实验是离线运动学对比，目标轨迹录自对另一段轨迹的回放，原始来源未知。
  unknown: 本实验是离线运动学对比，目标轨迹的来源未知。
declared: "该来源由使用者通过 `--source real` 声明，输入文件自身的标记为“{}”。"
kinds: {simulated: 仿真遥操作, scripted: 脚本生成, policy: 策略模型, replay: 回放, unknown: 未标明}
input: 输入文件为 {path}，对象为 {robot} {side}，工具为 {tool}，平台配置为 {rig}；共同初始关节角为 [{start}]°。
episode: 该 episode 共 {samples} 帧，取遥操作激活、动作有效且命令已发送的最长连续区间（第 {first_sample} 至 {last_sample} 帧，共 {valid_samples} 帧，{duration_s:.2f} s，约 {rate_hz:.1f} Hz）。记录的关节角只用于确定初始状态和核对数据：允许至多 {max_lag_s:g} s 滞后时，其正运动学结果与目标位姿的中位偏差为 {gap_mm:.2f} mm、{gap_deg:.2f}°（容差 {tolerance_mm:g} mm、{tolerance_deg:g}°）。
frames:
  base: 目标位姿在机械臂基座坐标系中给出。
  world: 目标位姿原在世界坐标系中给出，已按平台配置中的安装位姿变换到基座坐标系（`--frame world`）。
  first: 目标位姿所在坐标系到基座坐标系的固定变换由第一帧求得（`--frame first`），即假定第一帧的目标与实际 TCP 重合；该帧若有跟踪偏差，会带入整条轨迹。
faults: 场景中的故障注入和重新接合步骤不参与本实验。
margins:
  half-range: "`m_k = min_i [ min(q_i,k − q_i,min, q_i,max − q_i,k) / ((q_i,max − q_i,min) / 2) ]`，即到较近限位的距离除以关节行程的一半，行程中点为 1，限位处为 0"
  range: "`m_k = min_i [ min(q_i,k − q_i,min, q_i,max − q_i,k) / (q_i,max − q_i,min) ]`，即到较近限位的距离除以整个关节行程，行程中点为 0.5，限位处为 0"

damping: 阻尼系数 μ
chosen: （选定）
normalised_error: 归一化误差
metric: 指标
rows:
  position_rmse_m: 位置 RMSE / m，式 (2-25)
  position_rmse_mm: 位置 RMSE / mm
  orientation_rmse_rad: 姿态 RMSE / rad，式 (2-26)
  orientation_rmse_deg: 姿态 RMSE / (°)
  max_joint_speed_deg_s: 最大关节速度 / (°/s)，式 (2-27)
  min_joint_margin: 最小归一化关节安全裕度，式 (2-28)
  limited_cycles: 触发限制器的周期数
  successful_cycles: 成功周期数
  success_percent: 求解成功率 / %
  failed_cycles: 失败周期数
  longest_failure_cycles: 最长连续失败周期数
  mean_solve_ms: 平均求解时间 / ms
  max_solve_ms: 最大求解时间 / ms

metrics:
  position_rmse_mm: [位置 RMSE, " mm"]
  orientation_rmse_deg: [姿态 RMSE, °]
  max_joint_speed_deg_s: [最大关节速度, °/s]
  min_joint_margin: [最小归一化关节安全裕度, ""]
  success_percent: [求解成功率, "%"]
  mean_solve_ms: [平均求解时间, " ms"]
  max_solve_ms: [最大求解时间, " ms"]
finding: "- {quantity}：由优到劣依次为{order}。{verdict}"
alone: "{names}（{value}）"
tied: "{names}（并列，{value}）"
then: ，
verdicts:
  wins: 优化 QP 法优于两种基线。
  ties: 优化 QP 法与{}持平。
  loses: 优化 QP 法不及{}。
tally:
  wins: 优于两种基线的指标为{}
  ties: 与较优基线持平的指标为{}
  loses: 不及较优基线的指标为{}
conclusion: 综上，在本条轨迹上，除求解时间外，优化 QP 法{}。这一结论只对应本条轨迹和上述参数。
events:
  solved: "{name}全部 {cycles} 个周期求解成功。"
  failed: "{name}有 {failed_cycles} 个周期求解失败并保持，最长连续 {longest_failure_cycles} 个周期（{longest_s:.2f} s）。"
  peak: 其位置误差峰值为 {max_position_error_mm:.3f} mm，出现在 {max_position_error_at_s:.2f} s；限制器在 {limited_cycles} 个周期中改变了它的输出。
  stuck: 由于保持期间关节不动而目标继续运动，其 RMSE 包含保持造成的偏差，关节速度和安全裕度也不能视为完成跟踪时的表现。
  at_limit: 其安全裕度低于 0.01，即有关节几乎到达或已到达限位。
at_full_step: "{name}的成功率为 {success_percent}%，RMSE 为 {position_rmse_mm} mm、{orientation_rmse_deg}°"
cost: 计算代价方面，优化 QP 法的平均求解时间是较快基线的 {ratio:.2f} 倍；控制周期为 {period_ms:.1f} ms，{deadline}。求解时间随机器及其负载变化，最大值还包含操作系统调度的影响。
in_time: 各方法的最大求解时间均未超过该周期
late: "{}的最大求解时间超过了该周期"
predictive: 预测 QP 法是本项目默认的 `predictive` 求解器，此处不含伺服滞后和碰撞约束。它每周期只求解一次，并把速度和加速度限制放在优化问题之内，因此只接受同样的硬检查，不使用收敛判据；其成功率表示得到有效解的比例，与另外三种方法的口径不同。

document: |
  # 2.3.4 {count}种逆运动学方法对比实验

  ## 数据来源与实验口径

  {origin}

  目标轨迹以 {rate_hz:g} Hz 重采样（位置线性插值，姿态最短弧 SLERP，首尾位姿不变），共 {cycles} 个周期、{duration_s:.2f} s。各方法使用同一 URDF、同一初始关节角和同一时间轴独立复放，关节理想跟随限制器的输出；实验不连接机械臂，不模拟电机、通信和接触，不是真机在线控制对比。目标不再经过 TCP 限幅或碰撞检查。

  伪逆法、阻尼最小二乘（DLS）法和优化 QP 法对每个目标至少迭代 1 次、至多迭代 {max_iterations} 次，位置误差不超过 {position_tolerance_m:g} m 且姿态误差不超过 {orientation_tolerance_rad:g} rad 时记为收敛。每次迭代的结果必须有限、位于 URDF 位置范围内，且变化量不超过 URDF 速度上限乘以 1/{rate_hz:g} s。有效解再经过控制器自身的关节限制器（{speed_deg_s:g}°/s、{acceleration_deg_s2:g}°/s²，并在限位前制动）。未收敛或违反硬检查的周期记为失败：关节立即保持在上一安全状态，速度置零，时间轴继续推进。求解时间只含单周期逆解，取自 1 次预热之后的 {timed_replays} 次计时复放，各次复放的轨迹已核对一致。

  两种基线使用同一 Jacobian 和同一反馈增益：v_d = K·[e_p; e_R]，K = {gain_per_s:g} s⁻¹，即每次迭代消除约 {gain_share:.0%} 的误差。伪逆法取 dq/dt = J⁺·v_d，DLS 法取 dq/dt = Jᵀ(JJᵀ + μ²I)⁻¹·v_d，均不含零空间任务。增益越大，单步越容易超出速度硬限制；增益越小，越难在迭代上限内收敛。基线一旦进入收敛阈值即停止迭代，因此其误差和求解时间都与 K 有关。

  ## DLS 阻尼的选择

  每个候选阻尼完整复放一次，先取求解成功率最高者，再取归一化误差（位置 RMSE / {position_tolerance_m:g} + 姿态 RMSE / {orientation_tolerance_rad:g}）最小者，仍并列时取最大关节速度较小者，最终选定 μ = {damping:g}。该 DLS 是在当前轨迹上选优的固定阻尼基线，这一口径对 DLS 较有利，不能解释为跨轨迹的最优参数。扫描耗时不计入求解时间。

  {sweep}

  ## 指标定义与数值结果

  式 (2-25) 至式 (2-28) 按以下形式假定，引用前请与报告正文核对。N 为周期数，第 k 周期的误差是该周期的目标与周期结束时 TCP 之差。

  - 式 (2-25)，位置 RMSE：`sqrt( Σ ‖p_d,k − p_k‖² / N )`。
  - 式 (2-26)，姿态 RMSE：`sqrt( Σ ‖Log(R_kᵀ R_d,k)‖² / N )`。
  - 式 (2-27)，最大关节速度：`max_k max_i |q_i,k − q_i,k−1| / Δt`。
  - 式 (2-28)，归一化关节安全裕度：{margin_formula}；表中为全轨迹最小值。

  {results}

  ## 图题与图注

  ![{titles[0]}]({figures[0]}.png)

  **{titles[0]}**。(a) 位置误差；(b) 姿态夹角误差。若有求解失败，图框上方的色带标出相应方法的失败保持区间，色带右端的符号与该方法的曲线标记相同。

  ![{titles[1]}]({figures[1]}.png)

  **{titles[1]}**。(a) 各时刻七个关节速度绝对值的最大值，虚线为 {speed_deg_s:g}°/s 上限；(b) 各时刻的最小归一化关节安全裕度，数值越大表示离关节限位越远。

  ![{titles[2]}]({figures[2]}.png)

  **{titles[2]}**。(a) 位置 RMSE；(b) 姿态 RMSE；(c) 最大关节速度；(d) 最小归一化关节安全裕度；(e) 平均和最大求解时间；(f) 求解成功率。(d)、(f) 越大越好，其余越小越好；柱顶为数值。

  ## 结果分析

  在所列精度下相等的数值记为并列。

  {findings}

  {events}

  基线的结果依赖于增益。作为对照，若改用整步增益 K = {rate_hz:g} s⁻¹，则{full_step}。

  {cost}

  {conclusion}

  ## 对 2.3.2 节的方法补充

  参与对比的优化 QP 法即控制器的 `iterative` 求解器，每次迭代求解一个 Placo QP。除 2.3.2 节的六维末端软任务（作用于法兰，位置和姿态权重均为 1）、动能正则化（1e-06）以及 URDF 关节位置和速度约束外，它还包含：

  - J3 构型软引导：参考角 {qp[j3_reference_deg]:g}°，权重 {qp[j3_weight]:g}；每次迭代至多要求 J3 以 {qp[j3_guide_deg_s]:g}°/s 靠近参考角，以免肘部在加速度限制下来回摆动。
  - J4 硬下限与软缓冲：下限为 {qp[j4_min_deg]:g}°；进入 {qp[j4_warn_deg]:g}° 以内的预警区后，软任务把 J4 拉回预警角，权重由 0 线性增至下限处的 {qp[j4_weight]:g}。初始已低于下限时不允许继续减小；肘部反向弯曲时取镜像。
  - 六维可操作度任务：TCP Jacobian 的最小奇异值低于 {qp[manipulability_sigma_warn]:g} 时启用，权重由 0 线性增至 {qp[manipulability_sigma_stop]:g} 处的 {qp[manipulability_weight]:g}。
  - 失败恢复：求解失败时丢弃迭代状态并保持上一安全输出，下一周期从当前关节状态重新求解。

  {predictive}
