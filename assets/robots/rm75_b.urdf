<?xml version="1.0"?>
<!-- The RealMan RM75-B, from the maker's published modified DH table, joint ranges and CAD mass properties.
     The published inertias are about each link's origin; here they are moved to its centre of mass.
     The base is fixed, so its inertia is that of a plain cylinder. The collision cylinders enclose the real links. -->
<robot name="rm75_b">
  <material name="white"><color rgba="0.93 0.93 0.92 1"/></material>
  <material name="grey"><color rgba="0.25 0.27 0.3 1"/></material>
  <material name="steel"><color rgba="0.65 0.67 0.7 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.06"/><mass value="1.886"/>
      <inertia ixx="4.10000e-03" ixy="0.00000e+00" ixz="0.00000e+00" iyy="4.10000e-03" iyz="0.00000e+00" izz="2.20000e-03"/>
    </inertial>
    <visual><origin xyz="0 0 0.006"/><geometry><cylinder radius="0.056" length="0.012"/></geometry><material name="grey"/></visual>
    <visual><origin xyz="0 0 0.0485"/><geometry><cylinder radius="0.048" length="0.073"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.107"/><geometry><cylinder radius="0.042" length="0.044"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0 0.13375"/><geometry><cylinder radius="0.042" length="0.0095"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0.005 0.0695"/><geometry><cylinder radius="0.061" length="0.141"/></geometry></collision>
  </link>

  <joint name="joint_1" type="revolute">
    <parent link="base_link"/><child link="link_1"/>
    <origin xyz="0 0 0.2405" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.106686068" upper="3.106686068" effort="60" velocity="3.14"/>
  </joint>
  <link name="link_1">
    <inertial>
      <origin xyz="0.000241 -0.013273 -0.00995"/><mass value="1.574"/>
      <inertia ixx="2.48754e-03" ixy="9.66810e-06" ixz="-7.90537e-06" iyy="2.32102e-03" iyz="1.79410e-04" izz="1.45054e-03"/>
    </inertial>
    <visual><origin xyz="0 0 -0.08375"/><geometry><cylinder radius="0.0415" length="0.0365"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.016 -0.03525"/><geometry><cylinder radius="0.036" length="0.0705"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.023 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0415" length="0.07"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.063 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.036" length="0.01"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.017 -0.0305"/><geometry><cylinder radius="0.06" length="0.144"/></geometry></collision>
  </link>

  <joint name="joint_2" type="revolute">
    <parent link="link_1"/><child link="link_2"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.268928027" upper="2.268928027" effort="60" velocity="3.14"/>
  </joint>
  <link name="link_2">
    <inertial>
      <origin xyz="-0.000357 -0.106798 0.005329"/><mass value="1.217"/>
      <inertia ixx="3.48877e-03" ixy="2.91242e-06" ixz="-5.61229e-06" iyy="8.92712e-04" iyz="-5.84104e-04" izz="3.43874e-03"/>
    </inertial>
    <visual><origin xyz="0 0 0.0295"/><geometry><cylinder radius="0.041" length="0.035"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.03475 0.012" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.031" length="0.0695"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.1015 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0355" length="0.084"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.148 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0355" length="0.009"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.056 0.011" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.047" length="0.195"/></geometry></collision>
  </link>

  <joint name="joint_3" type="revolute">
    <parent link="link_2"/><child link="link_3"/>
    <origin xyz="0 -0.256 0" rpy="1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.106686068" upper="3.106686068" effort="30" velocity="3.14"/>
  </joint>
  <link name="link_3">
    <inertial>
      <origin xyz="3e-06 -0.010398 -0.011324"/><mass value="1.11"/>
      <inertia ixx="1.83668e-03" ixy="2.25737e-06" ixz="-4.21871e-06" iyy="1.49890e-03" iyz="3.71571e-05" izz="1.06255e-03"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0875"/><geometry><cylinder radius="0.0355" length="0.032"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.016 -0.03825"/><geometry><cylinder radius="0.03" length="0.0765"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0235 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0345" length="0.067"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.062 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.03" length="0.01"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.018 -0.0345"/><geometry><cylinder radius="0.054" length="0.14"/></geometry></collision>
  </link>

  <joint name="joint_4" type="revolute">
    <parent link="link_3"/><child link="link_4"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.35619449" upper="2.35619449" effort="30" velocity="3.14"/>
  </joint>
  <link name="link_4">
    <inertial>
      <origin xyz="-5e-06 -0.084658 0.004747"/><mass value="0.685"/>
      <inertia ixx="1.27976e-03" ixy="-5.29046e-07" ixz="-6.31258e-07" iyy="3.73005e-04" iyz="-2.32228e-04" izz="1.25350e-03"/>
    </inertial>
    <visual><origin xyz="0 0 0.0275"/><geometry><cylinder radius="0.0345" length="0.035"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.03175 0.012" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.026" length="0.0635"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0865 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0295" length="0.066"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.124 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0295" length="0.009"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.047 0.01" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.04" length="0.165"/></geometry></collision>
  </link>

  <joint name="joint_5" type="revolute">
    <parent link="link_4"/><child link="link_5"/>
    <origin xyz="0 -0.21 0" rpy="1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.106686068" upper="3.106686068" effort="10" velocity="3.14"/>
  </joint>
  <link name="link_5">
    <inertial>
      <origin xyz="7.8e-05 -0.012937 -0.008781"/><mass value="0.619"/>
      <inertia ixx="6.27287e-04" ixy="1.63638e-06" ixz="-1.34496e-06" iyy="5.42437e-04" iyz="3.49943e-05" izz="3.70260e-04"/>
    </inertial>
    <visual><origin xyz="0 0 -0.069"/><geometry><cylinder radius="0.0295" length="0.025"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.013 -0.03075"/><geometry><cylinder radius="0.025" length="0.0615"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0185 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.029" length="0.053"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0495 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.025" length="0.009"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.013 -0.0265"/><geometry><cylinder radius="0.043" length="0.112"/></geometry></collision>
  </link>

  <joint name="joint_6" type="revolute">
    <parent link="link_5"/><child link="link_6"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.234021442" upper="2.234021442" effort="10" velocity="3.14"/>
  </joint>
  <link name="link_6">
    <inertial>
      <origin xyz="-1.4e-05 -0.078524 0.002819"/><mass value="0.602"/>
      <inertia ixx="7.83140e-04" ixy="-1.40200e-07" ixz="-4.67759e-07" iyy="2.89976e-04" iyz="-1.20427e-04" izz="7.66318e-04"/>
    </inertial>
    <visual><origin xyz="0 0 0.024"/><geometry><cylinder radius="0.029" length="0.032"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.02675 0.011" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.022" length="0.0535"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0745 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.029" length="0.062"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.11025 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.029" length="0.0095"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.0435 0.007" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.036" length="0.146"/></geometry></collision>
  </link>

  <joint name="joint_7" type="revolute">
    <parent link="link_6"/><child link="link_7"/>
    <origin xyz="0 -0.144 0" rpy="1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.283185307" upper="6.283185307" effort="10" velocity="3.14"/>
  </joint>
  <link name="link_7">
    <inertial>
      <origin xyz="-0.000506 0.000255 -0.010801"/><mass value="0.107"/>
      <inertia ixx="3.84283e-05" ixy="-3.14981e-06" ixz="-1.14212e-07" iyy="3.49098e-05" iyz="9.32947e-08" izz="6.03156e-05"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0145"/><geometry><cylinder radius="0.0295" length="0.029"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0 -0.014"/><geometry><cylinder radius="0.04" length="0.031"/></geometry></collision>
  </link>
</robot>
