"""The RealMan driver, on the vendor's `Robotic_Arm` SDK. `hw.realman.arm.RealmanArm` puts the parts together."""
