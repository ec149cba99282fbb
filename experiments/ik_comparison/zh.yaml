# The Chinese phrases of the figures and the analysis. Braces are filled in by the code; en.yaml has the same keys.
counts: {3: 三, 4: 四, 5: 五, 6: 六, 7: 七}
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
and: 和
comma: 、
clauses: ，
semicolon: ；
all: 各方法
at: "{t_s:.2f} s"
each: {one: "为{}", alike: "均为{}", differ: "分别为{}"}
added_name: "{} 法"
names: {pinv: 伪逆法, dls: DLS 法, qp: 优化 QP 法, predictive: 预测 QP 法}

sides: {left: 左臂, right: 右臂}
sources:
  real: 本实验是基于真实遥操作目标轨迹的离线运动学对比。据记录文件，该轨迹是通过遥操作设备驱动实体机械臂时录制的。
  simulated: 本实验是离线运动学对比。目标轨迹经遥操作接口录制，受控对象为仿真或模拟的机械臂，记录文件不能证明该轨迹由人操作产生。
  unproven: 本实验是离线运动学对比。目标轨迹经遥操作接口录制，但记录文件不能证明该轨迹由人操作实体机械臂产生。
  scripted: 本实验是基于脚本生成目标轨迹的离线运动学对比，轨迹并非由人操作产生。
  policy: 本实验是离线运动学对比，据记录文件，目标轨迹由策略模型产生。
  replay: 本实验是离线运动学对比，目标轨迹录自对另一段轨迹的回放，原始来源未知。
  unknown: 本实验是离线运动学对比，目标轨迹读自数据文件，文件未注明其来源。
declared: 本实验是基于真实遥操作目标轨迹的离线运动学对比。该来源由实验者声明，{}。
kinds:
  simulated: 但与文件的记录不符：文件表明受控对象为仿真或模拟的机械臂
  scripted: 但与文件的记录不符：文件表明轨迹由脚本生成
  policy: 但与文件的记录不符：文件表明轨迹由策略模型产生
  replay: 文件本身只表明轨迹录自一次回放
  unproven: 文件本身不足以证实
  unknown: 文件本身未注明来源
made_hard: 该轨迹是为考察困难工况而专门构造的，其设计意图是使机械臂先接近关节限位，再接近肘部伸直的奇异位形。
input: 实验对象为 {robot} {side}，工具中心点（TCP）距法兰 {tcp_mm:.0f} mm，初始关节角为 ({start})。
episode: 原始记录共 {samples} 帧，实验取其中遥操作激活、动作有效且命令已发送的最长连续区间，计 {valid_samples} 帧、{duration_s:.2f} s，采样率约 {rate_hz:.1f} Hz。记录的关节角仅用于确定初始状态和核对数据：在允许至多 {max_lag_s:g} s 滞后的条件下，其正运动学结果与目标位姿的中位偏差为 {gap_mm:.2f} mm 和 {gap_deg:.2f}°。
frames:
  joints: 原始数据为关节轨迹，目标位姿由其正运动学求得，各方法只使用这些位姿。
  base: 目标位姿在机械臂基座坐标系中给出。
  world: 目标位姿原在世界坐标系中给出，已按机械臂的安装位姿变换到基座坐标系。
  first: 目标位姿到基座坐标系的固定变换由第一帧求得，即假定该帧的目标与实际 TCP 重合，因此该帧的跟踪偏差会带入整条轨迹。
faults: 场景中的故障注入和重新接合步骤不参与本实验。
margins:
  half-range: "m = min_i [min(q_i − q_i,min, q_i,max − q_i) / ((q_i,max − q_i,min) / 2)]，即关节到较近限位的距离与半行程之比在各关节中的最小值，行程中点为 1，限位处为 0"
  range: "m = min_i [min(q_i − q_i,min, q_i,max − q_i) / (q_i,max − q_i,min)]，即关节到较近限位的距离与全行程之比在各关节中的最小值，行程中点为 0.5，限位处为 0"

tuning:
  rule: 基线的表现取决于反馈增益 K 和阻尼系数 μ，因此对各候选参数均完整复放一次轨迹，并按同一规则比较：首先取求解成功率最高者，其次取归一化误差（位置 RMSE 与姿态 RMSE 分别除以各自的收敛阈值后求和）最小者，仍并列时取最大关节速度较小者。
  chosen: 两种基线共用一个增益，比较增益时取二者指标的平均值；增益与阻尼交替选取，直至二者均不再改变。由下列两表，最终选定 K = {gain_per_s:g} s⁻¹、μ = {damping:g}。
  given: 本实验中两种基线共用的增益由实验者指定为 K = {gain_per_s:g} s⁻¹，在此增益下按上述规则选定 μ = {damping:g}；其他增益的结果一并列于下表，以供对照。
  not_best: 若按同一规则比较两种基线的平均指标，表中最优的增益为 {best_per_s:g} s⁻¹，因此下文的基线结果并不代表其最佳水平。
  same_success: 在表中各增益下，两种基线的成功率均为 {max_success_percent}%，位置 RMSE 介于 {min_position_rmse_mm} mm 与 {max_position_rmse_mm} mm 之间。
  spread: 在表中各增益下，两种基线的成功率介于 {min_success_percent}% 与 {max_success_percent}% 之间，位置 RMSE 介于 {min_position_rmse_mm} mm 与 {max_position_rmse_mm} mm 之间。
  alone: 若不要求共用增益，{name}在表中的最优增益为 {gain_per_s:g} s⁻¹，相应的成功率为 {success_percent}%，位置 RMSE 为 {position_rmse_mm} mm。
  lowest: 所选增益是候选值中的最小者，更低的增益未作考察。
  favoured: 需要指出，参数选取与评价使用同一条轨迹，所得 DLS 法是在当前轨迹上选优的固定阻尼基线，而优化 QP 法的参数未作扫描；这一做法对基线较为有利，所选参数也不能视为跨轨迹的最优值。
gain: 增益 K / s⁻¹
damping: 阻尼系数 μ
chosen: （采用）
method: 方法
metric: 指标
columns:
  success_percent: 求解成功率 / %
  position_rmse_mm: 位置 RMSE / mm
  orientation_rmse_deg: 姿态 RMSE / (°)
  normalised_error: 归一化误差
  max_joint_speed_deg_s: 最大关节速度 / (°/s)
rows:
  position_rmse_m: 位置 RMSE / m，式 (2-25)
  position_rmse_mm: 位置 RMSE / mm
  orientation_rmse_rad: 姿态 RMSE / rad，式 (2-26)
  orientation_rmse_deg: 姿态 RMSE / (°)
  within_tolerance_percent: 跟踪误差在收敛阈值内的周期 / %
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
  min_joint_margin: [最小安全裕度, ""]
  success_percent: [求解成功率, "%"]
  mean_solve_ms: [平均求解时间, " ms"]
  max_solve_ms: [最大求解时间, " ms"]
verdicts:
  all_level: 三者在{}上相当。
  qp: 与较优的基线相比，优化 QP 法的{}。
  lower_is_better: {ahead: "{quantity}低{gap}", level: "{quantity}与之相当", behind: "{quantity}高{gap}"}
  higher_is_better: {ahead: "{quantity}大{gap}", level: "{quantity}与之相当", behind: "{quantity}小{gap}"}
accuracy:
  solved: "{count}种方法在全部 {cycles} 个周期内均求解成功，未出现失败保持。"
  values: 末端跟踪误差随时间的变化如图 2-11 所示。伪逆法、DLS 法和优化 QP 法的位置 RMSE {position_rmse_mm}，姿态 RMSE {orientation_rmse_deg}。
  inside_tolerance: 三者的跟踪误差全程均未超出收敛阈值，即都达到了本实验要求的精度。
  medians: 若以中位数衡量，三种方法的位置误差{}。
  concentrated: 对每种方法而言，误差最大的 {worst_percent}% 的周期均贡献了位置误差平方和的 {share_percent}% 以上，可见位置 RMSE 主要反映短时的误差峰值。
  partial_steps: 在所用增益下，基线的每次迭代只消除部分误差，且误差一进入收敛阈值即停止迭代，因此即使未触发限制器也可能留有残差。
  late: 求解成功并不意味着末端已经到位：{names}触发限制器的周期数{counts}，实际跟踪误差处于收敛阈值之内的周期占比{shares}。
limits: {acceleration: 加速度限制, speed: 速度限制, joint_limit: 关节限位, elbow_floor: J4 硬下限}
peaks:
  position_peak: 就峰值而言，{names}的最大位置误差{values}，出现时刻{times}。
  orientation_peak: 最大姿态误差{values}，出现时刻{times}。
  why: 峰值出现时，{}。
  clause: "{names}{text}"
  likewise: 此时各方法的求解与限幅情况同位置误差达到峰值时一致。
  held: 正因求解失败而保持不动
  solved: 求解成功且未触发限制器，误差即为求解残差
  limited: 求解成功，但输出受到{}的约束，未能在当前周期到达所求的解
  catching_up: 正在失败保持之后追赶目标，输出受到{}的约束
  singular: 其中，{}当时已接近奇异位形。
  auxiliary: 此时优化 QP 法的{}已经启用，而末端任务同为软任务，所得的解是各任务之间的折中。
  floor: 还应注意，其 J4 此时为 {angle_deg:.1f}°，而 {floor_deg:g}° 的硬下限只约束该方法，两种基线不受此限。
  tasks: {buffer: J4 软缓冲, manipulability: 可操作度任务}
held_caption: 图框上方的色带为失败保持区间，其颜色及同一行最右侧的符号与相应方法的曲线一致。
holds:
  rates: 在求解可靠性方面，{names}的成功率分别为{rates}。
  protocol: 理解这一结果时应注意，两种基线不处理约束，其迭代步一旦越界即被整体拒绝，而优化 QP 法在求解过程中就计入了同样的约束；失败后关节保持不动，若目标继续远离，后续求解会更加困难。因此，成功率反映的是各方法在这一失败处理规则下的表现。
  total: "{name}有 {cycles} 个周期求解失败，{why}。"
  one_kind: 均{}
  mixed: 其中{}
  alike: "{name}的失败过程与之类似，始于 {first[t_s]:.2f} s，共 {cycles} 个周期，保持期间的误差占位置误差平方和的 {squared_error_percent:.1f}%。"
  count: "{} 个{kind}"
  kinds:
    step_limit: 源于迭代步长超限
    joint_limit: 源于迭代越出关节限位
    not_converged: 源于迭代次数用尽
    stopped_at_joint_limit: 源于迭代止于关节限位而未收敛
    stopped_at_elbow_floor: 源于迭代止于 J4 硬下限而未收敛
    no_solution: 源于求解器未给出有效解
  causes:
    step_limit: J{joint} 的迭代步长超出了速度上限所允许的范围
    joint_limit: J{joint} 在迭代中越出关节限位
    not_converged: 迭代次数用尽时仍未收敛
    stopped_at_joint_limit: J{joint} 在迭代中到达关节限位，误差未能收敛
    stopped_at_elbow_floor: J{joint} 在迭代中到达硬下限，误差未能收敛
    no_solution: 求解器未给出有效解
  several: 这些周期分布在 {holds} 个区间内。
  only: 失败始于 {t_s:.2f} s，{span}，起因是{cause}。
  first: 首次失败发生在 {t_s:.2f} s，{span}，起因是{cause}。
  first_and_longest: 首个区间也是最长的区间，始于 {t_s:.2f} s，{span}，起因是{cause}。
  longest: 最长的区间始于 {t_s:.2f} s，{span}，起因是{cause}。
  ends: 持续 {duration_s:.2f} s 后恢复
  to_the_end: 直至轨迹结束仍未恢复（{duration_s:.2f} s）
  mostly: 以{}为主的限幅
  lag: 在此之前，输出已连续 {cycles} 个周期受到{limits}的约束，跟踪误差为 {error_mm:.2f} mm 和 {error_deg:.2f}°。
  singular: 失败时当前位形或迭代位形已接近奇异，最小奇异值为 {singular_value:.4f}。
  share: 失败保持期间的误差占位置误差平方和的 {squared_error_percent:.1f}%。
joint_motion:
  values: 关节运动情况如图 2-12 所示。伪逆法、DLS 法和优化 QP 法的最大关节速度{max_joint_speed_deg_s}，最小安全裕度{min_joint_margin}。
  stalled: 由于{}有超过一成的周期处于失败保持状态，未能完整跟踪轨迹，这两项指标不宜用于比较优劣。
joints:
  speed: 进一步看，{names}达到速度峰值的关节{joints}，相应时刻{times}。
  catching_up: "{}的速度峰值出现在失败保持之后追赶目标的过程中。"
  fast_and_singular: "{}达到速度峰值时已接近奇异位形。"
  margin: 决定最小安全裕度的关节{joints}，其到限位的最小距离{room}，首次达到该值的时刻{times}。
  tight: 这表明{names}曾接近关节限位（相距不足 {:g}°）。
  singular_values: 此外，Jacobian 矩阵最小奇异值的全程最低值{values}，{verdict}。
  regular: 各方法实际经过的位形均未接近奇异
  singular: 即{names}曾接近奇异位形，首次达到最低值的时刻{times}
cost:
  values: 图 2-13 汇总了各项指标。在计算代价方面，伪逆法、DLS 法和优化 QP 法的平均求解时间{mean_solve_ms}，最大求解时间{max_solve_ms}。
  stalled: 上述时间包含失败周期，而失败的求解可能提前终止，也可能用尽迭代次数，故不等同于正常跟踪时的耗时。
  in_time: 各方法的最大求解时间均在 {:.1f} ms 的控制周期之内。
  late: "{names}的最大求解时间超过了 {:.1f} ms 的控制周期。"
  machine: 求解时间与计算平台及其负载有关，其最大值还包含操作系统调度的影响。
tally:
  qp: {ahead: "在{}上优于两种基线", level: "在{}上与较优的基线相当", behind: "在{}上不及较优的基线"}
  added: {ahead: "在{}上更优", level: "在{}上与之相当", behind: "在{}上较差"}
added:
  terms: 除上述三种方法外，本实验还加入了{}。附加方法使用相同的目标轨迹和输出限制器，每个周期调用一次，其结果只须通过有限性、关节范围和自身步长上限的检查，不要求收敛；因此其成功率仅表示给出有效解的比例，不能与前三种方法直接比较。
  values: "{name}的位置 RMSE 为 {position_rmse_mm} mm，姿态 RMSE 为 {orientation_rmse_deg}°，最大关节速度为 {max_joint_speed_deg_s}°/s，最小安全裕度为 {min_joint_margin}，平均求解时间为 {mean_solve_ms} ms；与前三种方法各项指标的最优值相比，该方法{tally}。"
  caption: 带星号的成功率不以收敛为条件。
conclusion:
  chosen_gain: 在基线参数经过选优的条件下
  given_gain: 在指定的基线增益下
  tally: 综上，{terms}，优化 QP 法{tally}。
  stalled: 其中，{}未能完整跟踪轨迹，其 RMSE 包含失败保持造成的偏差，不代表正常跟踪时的精度。
  inside_tolerance: 尽管精度有所差异，三者的误差始终处于收敛阈值之内，均满足本实验的精度要求。
  time:
    ahead: 在计算代价上，优化 QP 法的平均求解时间（{own} ms）短于两种基线。
    level: 在计算代价上，优化 QP 法的平均求解时间（{own} ms）与较快的基线相当。
    behind: 在计算代价上，优化 QP 法的平均求解时间（{own} ms）长于较快的基线。
  scope: 上述结论来自单条轨迹的离线复放，尚不能推广到其他轨迹或真机在线控制。
  made_hard: 该轨迹是有意构造的困难工况，其结果也不代表一般作业中的表现。

document: |
  # 2.3.4 {count}种逆运动学方法对比实验

  ## 实验设置

  {origin}

  目标轨迹按 {rate_hz:g} Hz 采样，位置采用线性插值，姿态采用最短弧球面线性插值，共 {cycles} 个控制周期，历时 {duration_s:.2f} s。各方法使用相同的机械臂模型、初始关节角和时间轴独立复放，并假定关节理想地跟随指令。实验不连接机械臂，不考虑电机、通信和接触动力学，也不施加工作空间限制和碰撞检查，因而不属于真机在线控制对比。

  本节以 Jacobian 伪逆法和阻尼最小二乘（DLS）法为基线，与优化 QP 法进行比较。两种基线由位姿误差 e 生成相同的期望末端速度 v = Ke，其中 K 为反馈增益；伪逆法取 dq/dt = J⁺v，DLS 法取 dq/dt = Jᵀ(JJᵀ + μ²I)⁻¹v，其中 J 为 Jacobian 矩阵，μ 为阻尼系数，二者均不含零空间任务。这三种方法对每个目标迭代 1 至 {max_iterations} 次，当位置误差不超过 {position_tolerance_m:g} m 且姿态误差不超过 {orientation_tolerance_rad:g} rad 时判为收敛。每次迭代的结果须为有限值并位于关节限位之内，迭代步长不得超过关节速度上限与控制周期之积。收敛解再经同一关节限制器输出，该限制器将速度和加速度分别限制在 {speed_deg_s:g}°/s 和 {acceleration_deg_s2:g}°/s² 以内，并在限位前制动。未收敛或违反上述条件的周期记为求解失败，此时关节立即停止并保持上一安全状态，目标则继续运动；这一停止是理想化的，不受上述加速度限制。

  ## 基线参数的选取

  {tuning}

  **表 基线增益的扫描结果（DLS 法取 μ = {damping:g}）**

  {gain_sweep}

  **表 DLS 阻尼系数的扫描结果（K = {gain_per_s:g} s⁻¹）**

  {damping_sweep}

  ## 评价指标

  各周期的跟踪误差定义为该周期的目标位姿 (p_d, R_d) 与周期结束时 TCP 位姿 (p, R) 之差。设周期总数为 N，式 (2-25) 的位置均方根误差（RMSE）为 √(Σ‖p_d − p‖² / N)，式 (2-26) 的姿态 RMSE 为 √(Σ‖Log(RᵀR_d)‖² / N)；式 (2-27) 的最大关节速度为各关节 |Δq_i| / Δt 的全程最大值；式 (2-28) 的归一化关节安全裕度为 {margin_formula}。求解时间只计逆解本身，不含参数扫描，由预热后的 {timed_replays} 次重复计时得到。下文中，两个数值之差不超过较大者的 {level_percent}% 时称为相当（成功率则须相等），“较优的基线”按各项指标分别确定；TCP 处 Jacobian 矩阵（以 m 和 rad 为单位）的最小奇异值低于 {near_singular:g} 时称为接近奇异。各方法的结果汇总于下表。

  **表 {count}种逆运动学方法的性能指标**

  {results}

  ## 结果与分析

  {accuracy}

  {error_peaks}

  ![{titles[0]}]({figures[0]}.png)

  **{titles[0]}**。(a) 位置误差；(b) 姿态误差。{held_caption}

  {failures}

  {joint_motion}

  {joint_events}

  ![{titles[1]}]({figures[1]}.png)

  **{titles[1]}**。(a) 各时刻关节速度绝对值的最大值，水平虚线为 {speed_deg_s:g}°/s 的速度上限；(b) 各时刻的最小归一化关节安全裕度，数值越大表示离关节限位越远。

  {cost}

  {added}

  ![{titles[2]}]({figures[2]}.png)

  **{titles[2]}**。(a) 位置 RMSE；(b) 姿态 RMSE；(c) 最大关节速度；(d) 最小归一化关节安全裕度；(e) 平均和最大求解时间；(f) 求解成功率。其中 (d)、(f) 越大越好，其余越小越好。{added_caption}

  {conclusion}

  ## 对 2.3.2 节的方法补充

  参与对比的优化 QP 法在每次迭代中求解一个二次规划问题。除 2.3.2 节所述的六维末端软任务、动能正则化以及关节位置和速度约束外，该方法还包含三项辅助设计。其一是 J3 构型软引导，以权重 {qp[j3_weight]:g} 引导 J3 趋向参考角 {qp[j3_reference_deg]:g}°，每次迭代的引导量不超过 {qp[j3_guide_deg_s]:g}°/s 与控制周期之积，以免肘部在加速度限制下往复摆动。其二是 J4 硬下限与软缓冲：下限为 {qp[j4_min_deg]:g}°，既作为二次规划的约束，也由输出限制器提前制动加以保证（初始角已越过下限时，则不允许继续伸直）；J4 进入 {qp[j4_warn_deg]:g}° 以内的预警区后，软任务将其拉回预警角，权重由 0 线性增至下限处的 {qp[j4_weight]:g}。其三是六维可操作度任务，它在 Jacobian 矩阵的最小奇异值低于 {qp[manipulability_sigma_warn]:g} 时启用，权重由 0 线性增至奇异值为 {qp[manipulability_sigma_stop]:g} 时的 {qp[manipulability_weight]:g}。求解失败时，该方法丢弃迭代结果并保持上一安全输出，下一周期再从当前关节状态重新求解。
