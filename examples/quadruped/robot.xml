<!-- An 11 kg quadruped with two hip joints and a knee in each leg. Both links are 0.2 m long. -->
<mujoco model="quadruped">
  <option timestep="0.002" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" damping="0.05" armature="0.01"/>
    <geom conaffinity="0" rgba="0.25 0.25 0.28 1"/>
    <position kp="100" kv="2" forcerange="-33 33"/>
    <default class="thigh"><geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.022" mass="0.7"/></default>
    <default class="shank"><geom type="capsule" fromto="0 0 0 0 0 -0.18" size="0.012" mass="0.2"/></default>
    <default class="foot"><geom type="sphere" pos="0 0 -0.2" size="0.022" mass="0.05" rgba="0.9 0.62 0 1"/></default>
  </default>
  <visual><headlight ambient="0.45 0.45 0.45"/><quality shadowsize="2048"/></visual>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.8 0.8 0.8" rgb2="0.68 0.68 0.68" width="64" height="64"/>
    <material name="floor" texture="tiles" texrepeat="2 2" texuniform="true"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="60 60 1" material="floor" rgba="1 1 1 1" conaffinity="1"/>
    <body name="trunk" pos="0 0 0.31">
      <freejoint/>
      <light mode="trackcom" pos="0.3 -0.6 2.5" dir="-0.1 0.25 -1" diffuse="0.3 0.3 0.3"/>
      <geom type="box" size="0.22 0.1 0.045" mass="7" rgba="0 0.45 0.7 1"/>
      <body name="LF_thigh" pos="0.19 0.13 0">
        <joint name="LF_roll" axis="1 0 0"/>
        <joint name="LF_hip"/>
        <geom class="thigh"/>
        <body name="LF_shank" pos="0 0 -0.2">
          <joint name="LF_knee"/>
          <geom class="shank"/>
          <geom name="LF_foot" class="foot"/>
          <site name="LF_sole" pos="0 0 -0.2" size="0.03" rgba="0 0 0 0"/>
        </body>
      </body>
      <body name="RF_thigh" pos="0.19 -0.13 0">
        <joint name="RF_roll" axis="1 0 0"/>
        <joint name="RF_hip"/>
        <geom class="thigh"/>
        <body name="RF_shank" pos="0 0 -0.2">
          <joint name="RF_knee"/>
          <geom class="shank"/>
          <geom name="RF_foot" class="foot"/>
          <site name="RF_sole" pos="0 0 -0.2" size="0.03" rgba="0 0 0 0"/>
        </body>
      </body>
      <body name="LH_thigh" pos="-0.19 0.13 0">
        <joint name="LH_roll" axis="1 0 0"/>
        <joint name="LH_hip"/>
        <geom class="thigh"/>
        <body name="LH_shank" pos="0 0 -0.2">
          <joint name="LH_knee"/>
          <geom class="shank"/>
          <geom name="LH_foot" class="foot"/>
          <site name="LH_sole" pos="0 0 -0.2" size="0.03" rgba="0 0 0 0"/>
        </body>
      </body>
      <body name="RH_thigh" pos="-0.19 -0.13 0">
        <joint name="RH_roll" axis="1 0 0"/>
        <joint name="RH_hip"/>
        <geom class="thigh"/>
        <body name="RH_shank" pos="0 0 -0.2">
          <joint name="RH_knee"/>
          <geom class="shank"/>
          <geom name="RH_foot" class="foot"/>
          <site name="RH_sole" pos="0 0 -0.2" size="0.03" rgba="0 0 0 0"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="LF_roll"/>
    <position joint="LF_hip"/>
    <position joint="LF_knee"/>
    <position joint="RF_roll"/>
    <position joint="RF_hip"/>
    <position joint="RF_knee"/>
    <position joint="LH_roll"/>
    <position joint="LH_hip"/>
    <position joint="LH_knee"/>
    <position joint="RH_roll"/>
    <position joint="RH_hip"/>
    <position joint="RH_knee"/>
  </actuator>
  <sensor>
    <touch site="LF_sole"/>
    <touch site="RF_sole"/>
    <touch site="LH_sole"/>
    <touch site="RH_sole"/>
  </sensor>
</mujoco>
