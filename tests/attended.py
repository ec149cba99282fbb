"""`twin.run` on a terminal, and a scripted headset that speaks the WebXR messages."""

import contextlib
import json
import os
import re
import signal
import subprocess
import threading
import time

from websockets import ConnectionClosed
from websockets.sync.client import connect

from experiments.measuring import command_line


def wait_for(condition, context, seconds=45):
    deadline_s = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline_s, context()
        time.sleep(0.02)
    return found


class Terminal:
    def __init__(self, *arguments, is_module=True):
        self._keyboard, screen = os.openpty()
        line = command_line(*arguments) if is_module else arguments
        self.process = subprocess.Popen(line, stdin=screen, stdout=screen, stderr=screen)
        os.close(screen)
        self.text, self._seen = "", 0
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._keyboard, 65536):
                self.text += data.decode(errors="ignore")

    def press(self, keys):
        os.write(self._keyboard, keys.encode())

    def shows(self, pattern):
        """Waits for this after what the last call found."""
        search = re.compile(pattern).search
        wait_for(lambda: search(self.text, self._seen) or not self._reader.is_alive(), lambda: self.text[-1500:])
        found = search(self.text, self._seen)
        assert found, self.text[-1500:]
        self._seen = found.end()
        return found

    def confirm(self):
        time.sleep(0.7)  # An Enter that comes sooner is no answer.
        self.press("\n")

    def confirm_until(self, condition):
        wait_for(lambda: condition() or self.confirm(), lambda: self.text[-1500:])

    def quit(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(30)

    def close(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self._keyboard)


class Headset:
    """Streams `hand` at 60 Hz, and keeps the latest status."""

    def __init__(self, url):
        self.hand = {"pose": [0, 0, 0, 0, 0, 0, 1], "grip": 0}
        self.status = {"arms": {}, "lines": []}
        self._stack = contextlib.ExitStack()
        self._link = self._stack.enter_context(connect(f"ws{url[4:]}ws", proxy=None))
        self._threads = [threading.Thread(target=job) for job in (self._send, self._listen)]
        for thread in self._threads:
            thread.start()

    def _send(self):
        with contextlib.suppress(ConnectionClosed):
            while True:
                self._link.send(json.dumps({"t": time.monotonic(), "right": self.hand}))
                time.sleep(1 / 60)

    def _listen(self):
        with contextlib.suppress(ConnectionClosed):
            for message in self._link:
                self.status = json.loads(message)

    def shows(self, text):
        wait_for(lambda: text in json.dumps(self.status), lambda: (text, self.status))

    def hold(self, **buttons):
        self.hand = self.hand | buttons

    def tap(self, answer, **buttons):
        """Holds the buttons until the status has the answer."""
        self.hold(**buttons)
        self.shows(answer)
        self.hold(**{name: type(value)() for name, value in buttons.items()})
        time.sleep(0.06)

    def stroke(self, metres):
        """Grips, moves the hand up, and leaves the grip held."""
        self.shows("press and hold the grip")
        self.hold(grip=1)
        wait_for(lambda: re.search('"active"|release the grip, then', json.dumps(self.status)), lambda: self.status)
        if '"active"' not in json.dumps(self.status):
            # A press just after a gap in the samples, such as a reconnect, does not count. Do as the status says.
            self.hold(grip=0)
            self.shows("press and hold the grip")
            self.hold(grip=1)
            self.shows('"active"')
        for _ in range(15):
            x, y, *rest = self.hand["pose"]
            self.hold(pose=[x, y + metres / 15, *rest])
            time.sleep(1 / 60)

    def close(self):
        self._stack.close()
        for thread in self._threads:
            thread.join()
