"""Drives a headless Chromium as a reader would, through the DevTools protocol on a pipe."""

import itertools
import json
import os
import select
import shutil
import subprocess
import time
from contextlib import closing

import pytest

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe""".split()
SECONDS = 60
PHONE, DESKTOP = 390, 1280  # pixels


class Browser:
    def __init__(self, profile):
        command = ["chromium", *FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND"]
        command += [f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        # It reads commands from descriptor 3, and answers on 4.
        on_pipes = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command]
        self._process = subprocess.Popen(
            on_pipes, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._numbers, self._unread, self._session = itertools.count(1), b"", {}
        self.errors = []  # that the pages' scripts raised
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        self.send("Runtime.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], SECONDS)[0], "Chromium hangs"
            chunk = self._process.stdout.read(2**20)
            assert chunk, "Chromium has ended"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def send(self, method, **params):
        asked = {"id": next(self._numbers), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(asked).encode() + b"\0")
        while (message := self._receive()).get("id") != asked["id"]:
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def value(self, script):
        answer = self.send(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="x.textContent"):
        """The expression's value for each element `x`."""
        return self.value(f"[...document.querySelectorAll({selector!r})].map(x => {expression})")

    def wait_for(self, condition):
        deadline = time.monotonic() + SECONDS
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def _wait_until_at(self, url):
        self.wait_for(
            lambda: self.value("[document.URL, document.readyState]") == [url, "complete"]
        )
        self.value("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def resize(self, width):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)

    def open(self, url):
        self.send("Page.navigate", url=url)
        self._wait_until_at(url)

    def back(self):
        history = self.send("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] - 1]
        self.send("Page.navigateToHistoryEntry", entryId=entry["id"])
        self._wait_until_at(entry["url"])

    def focus(self, selector):
        self.value(f"document.querySelector({selector!r}).focus()")

    def type(self, selector, text):
        """In place of what the box holds."""
        self.focus(selector)
        self.value("document.activeElement.select()")
        self.send("Input.insertText", text=text)

    def press(self, selector):
        """With the Enter key."""
        self.focus(selector)
        key = {"key": "Enter", "windowsVirtualKeyCode": 13}
        self.send("Input.dispatchKeyEvent", type="keyDown", text="\r", **key)
        self.send("Input.dispatchKeyEvent", type="keyUp", **key)

    def close(self):
        """It ends when its pipe does."""
        self._process.communicate(timeout=SECONDS)


def reading(profile):
    """A browser for a `with` block. Without Chromium, the test is skipped."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    return closing(Browser(profile))
