"""The FR3 rig for wall-clock tests."""

from assets.rig_file import load_rig


def patient_rig(right=None, timeout_s=2, **site):
    """On a busy machine franky-sim pauses and runs in slow motion. Neither stops a run on this rig."""
    arm = {"limits": {"max_stray_deg": 90}} | (right or {})
    return load_rig("fr3", {"command_timeout_s": timeout_s, "arms": {"right": arm}} | site)
