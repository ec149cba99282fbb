import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from twin.shell.promptness import SLICE_NS, shorten_time_slice


def shorten(policy):
    os.sched_setscheduler(0, policy, os.sched_param(0))
    niceness = os.nice(1)
    shorten_time_slice()
    assert (os.nice(0), os.sched_getscheduler(0)) == (niceness, policy)
    details = Path("/proc/thread-self/sched")
    return re.findall(r"se\.slice\s*:\s*(\d+)", details.read_text()) if details.exists() else []


@pytest.mark.parametrize("policy", [os.SCHED_OTHER, os.SCHED_BATCH])
def test_only_the_time_slice_changes(policy):
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(shorten, policy).result()
    if not found or tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 12):
        pytest.skip("needs Linux 6.12 or later, with /proc/PID/sched")
    assert policy != os.SCHED_OTHER or found == [str(SLICE_NS)]
