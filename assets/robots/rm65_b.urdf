<?xml version="1.0"?>
<!-- The RealMan RM65-B, from the maker's published modified DH table, joint ranges and CAD mass properties.
     The published inertias are about each link's origin; here they are moved to its centre of mass.
     The base is fixed, so its inertia is that of a plain cylinder. The collision cylinders enclose the real links. -->
<robot name="rm65_b">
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
    <collision><origin xyz="0.005 0 0.0695"/><geometry><cylinder radius="0.061" length="0.141"/></geometry></collision>
  </link>

  <joint name="joint_1" type="revolute">
    <parent link="base_link"/><child link="link_1"/>
    <origin xyz="0 0 0.2405" rpy="0 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.106686069" upper="3.106686069" effort="60" velocity="3.14"/>
  </joint>
  <link name="link_1">
    <inertial>
      <origin xyz="0.000491 0.007803 -0.010744"/><mass value="1.51"/>
      <inertia ixx="2.66222e-03" ixy="-2.68448e-05" ixz="-1.37817e-05" iyy="2.33168e-03" iyz="-7.86665e-05" izz="1.66371e-03"/>
    </inertial>
    <visual><origin xyz="0 0 -0.08375"/><geometry><cylinder radius="0.0415" length="0.0365"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0.016 -0.03525"/><geometry><cylinder radius="0.036" length="0.0705"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0.023 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0415" length="0.07"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 0.063 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.036" length="0.01"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 0.017 -0.0305"/><geometry><cylinder radius="0.06" length="0.144"/></geometry></collision>
  </link>

  <joint name="joint_2" type="revolute">
    <parent link="link_1"/><child link="link_2"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 -1.5707963267948966 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.268928028" upper="2.268928028" effort="60" velocity="3.14"/>
  </joint>
  <link name="link_2">
    <inertial>
      <origin xyz="0.183722 0.000103 -0.001665"/><mass value="1.653"/>
      <inertia ixx="1.70695e-03" ixy="-6.99068e-06" ixz="1.80926e-03" iyy="1.47152e-02" iyz="6.22352e-06" izz="1.42412e-02"/>
    </inertial>
    <visual><origin xyz="0 0 0.0295"/><geometry><cylinder radius="0.041" length="0.035"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.03475 0 0.012" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.031" length="0.0695"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.127 0 0" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.0355" length="0.115"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.21775 0 -0.016" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.03" length="0.0765"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.256 0 -0.0235"/><geometry><cylinder radius="0.0345" length="0.067"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0.256 0 -0.062"/><geometry><cylinder radius="0.03" length="0.01"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0.125 0 -0.009" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.068" length="0.334"/></geometry></collision>
  </link>

  <joint name="joint_3" type="revolute">
    <parent link="link_2"/><child link="link_3"/>
    <origin xyz="0.256 0 0" rpy="0 0 1.5707963267948966"/><axis xyz="0 0 1"/>
    <limit lower="-2.35619449" upper="2.35619449" effort="30" velocity="3.14"/>
  </joint>
  <link name="link_3">
    <inertial>
      <origin xyz="2.9e-05 -0.090105 0.004039"/><mass value="0.726"/>
      <inertia ixx="1.35371e-03" ixy="1.09693e-06" ixz="-2.28963e-07" iyy="3.60028e-04" iyz="-2.19765e-04" izz="1.33443e-03"/>
    </inertial>
    <visual><origin xyz="0 0 0.0275"/><geometry><cylinder radius="0.0345" length="0.035"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.03175 0.012" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.026" length="0.0635"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0865 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0295" length="0.066"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.124 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.0295" length="0.009"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.047 0.01" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.04" length="0.165"/></geometry></collision>
  </link>

  <joint name="joint_4" type="revolute">
    <parent link="link_3"/><child link="link_4"/>
    <origin xyz="0 -0.21 0" rpy="1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-3.106686069" upper="3.106686069" effort="10" velocity="3.14"/>
  </joint>
  <link name="link_4">
    <inertial>
      <origin xyz="7e-06 -0.009486 -0.008041"/><mass value="0.671"/>
      <inertia ixx="6.90249e-04" ixy="-8.65556e-07" ixz="-6.92769e-07" iyy="5.52850e-04" iyz="1.63968e-05" izz="4.25849e-04"/>
    </inertial>
    <visual><origin xyz="0 0 -0.069"/><geometry><cylinder radius="0.0295" length="0.025"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.013 -0.03075"/><geometry><cylinder radius="0.025" length="0.0615"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0185 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.029" length="0.053"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0495 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.025" length="0.009"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.013 -0.0265"/><geometry><cylinder radius="0.043" length="0.112"/></geometry></collision>
  </link>

  <joint name="joint_5" type="revolute">
    <parent link="link_4"/><child link="link_5"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2.234021443" upper="2.234021443" effort="10" velocity="3.14"/>
  </joint>
  <link name="link_5">
    <inertial>
      <origin xyz="3.2e-05 -0.083769 0.002326"/><mass value="0.647"/>
      <inertia ixx="8.31946e-04" ixy="9.30647e-07" ixz="-2.55842e-07" iyy="2.81764e-04" iyz="-1.11831e-04" izz="8.19611e-04"/>
    </inertial>
    <visual><origin xyz="0 0 0.024"/><geometry><cylinder radius="0.029" length="0.032"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.02675 0.011" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.022" length="0.0535"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.0745 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.029" length="0.062"/></geometry><material name="white"/></visual>
    <visual><origin xyz="0 -0.11025 0" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.029" length="0.0095"/></geometry><material name="grey"/></visual>
    <collision><origin xyz="0 -0.0435 0.007" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.036" length="0.146"/></geometry></collision>
  </link>

  <joint name="joint_6" type="revolute">
    <parent link="link_5"/><child link="link_6"/>
    <origin xyz="0 -0.144 0" rpy="1.5707963267948966 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-6.283185307" upper="6.283185307" effort="10" velocity="3.14"/>
  </joint>
  <link name="link_6">
    <inertial>
      <origin xyz="-0.000506 0.000255 -0.010801"/><mass value="0.107"/>
      <inertia ixx="3.84283e-05" ixy="-3.14981e-06" ixz="-1.14212e-07" iyy="3.49098e-05" iyz="9.32947e-08" izz="6.03156e-05"/>
    </inertial>
    <visual><origin xyz="0 0 -0.0145"/><geometry><cylinder radius="0.0295" length="0.029"/></geometry><material name="steel"/></visual>
    <collision><origin xyz="0 0 -0.014"/><geometry><cylinder radius="0.04" length="0.031"/></geometry></collision>
  </link>
</robot>
