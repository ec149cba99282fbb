import contextlib
import re
import threading

import pytest

from assets.base.errors import RunError
from tests.hands import until
from twin.app.options import RunOptions
from twin.app.runner import run
from twin.control.cycle import Observer


class Watcher(Observer):
    def __init__(self):
        self.cycles, self.done = [], False

    @property
    def arm(self):
        return self.cycles[-1].arms["right"]

    def observe(self, cycle):
        self.cycles.append(cycle)
        if self.done:
            raise RunError("the test is over")


@pytest.fixture
def viewed(caplog):
    """`with viewed(**options) as run:` runs in a thread. It has `.url` and `.cycles`, and afterwards `.stops`."""
    caplog.set_level("INFO", "twin")

    @contextlib.contextmanager
    def start(rig=None, **options):
        watcher = Watcher()

        def work():
            summary = run(RunOptions(view=True, view_port=0, **options), rig, [watcher])
            watcher.stops = [stop.reason for stop in summary.stops if stop.reason != "the test is over"]

        thread = threading.Thread(target=work)
        thread.start()
        try:
            until(lambda: watcher.cycles or not thread.is_alive(), 90)
            watcher.url = re.findall(r"View: (\S+)", caplog.text)[-1]
            yield watcher
        finally:
            watcher.done = True
            thread.join()

    return start
