"""The rig sections of devices and features, one file each."""
