"""Drives a headless Chromium through its DevTools protocol, over a pair of pipes."""

import json
import os
import select
import shutil
import subprocess
import tempfile

PROGRAMS = ("chromium-headless-shell", "chromium", "google-chrome")
TIMEOUT = 120  # seconds, for any one answer

_FLAGS = (
    "--headless",
    "--no-sandbox",  # which root cannot have
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
)
_KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


def find():
    return next(filter(None, map(shutil.which, PROGRAMS)), None)


class Browser:
    """It has one tab. ``problems`` collects errors of scripts, and whatever the policy refuses."""

    def __init__(self, program):
        self._profile = tempfile.TemporaryDirectory()
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
        self._process = subprocess.Popen(
            [*command, *_FLAGS, f"--user-data-dir={self._profile.name}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._unread, self._number, self._session = bytearray(), 0, {}
        self.problems, self.requests = [], []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.send(f"{domain}.enable")
        self.send("Emulation.setFocusEmulationEnabled", enabled=True)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.stdin.close()  # at which it ends
        self._process.wait(TIMEOUT)
        self._process.stdout.close()
        shutil.rmtree(self._profile.name, ignore_errors=True)

    def send(self, method, **params):
        self._number += 1
        message = {"id": self._number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._number:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        pipe = self._process.stdout.fileno()
        while b"\0" not in self._unread:
            assert select.select([pipe], [], [], TIMEOUT)[0], "the browser does not answer"
            data = os.read(pipe, 1 << 20)
            assert data, "the browser has ended"
            self._unread += data
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        method, params = message.get("method"), message.get("params")
        if method == "Page.loadEventFired":
            self._is_loaded = True
        elif method == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])
        elif method == "Runtime.exceptionThrown":
            self.problems.append(params["exceptionDetails"])
        elif method == "Log.entryAdded" and params["entry"]["level"] == "error":
            self.problems.append(params["entry"])
        return message

    def open(self, path, width=1280, height=900, scale=1, theme="light", scripts=True):
        """Returns once every report in the file has drawn itself."""
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": theme}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.send("Emulation.setEmulatedMedia", features=[scheme])
        self.send("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.problems, self.requests, self._is_loaded = [], [], False
        self.send("Page.navigate", url=path.as_uri())
        while not self._is_loaded:
            self._receive()
        if scripts:
            self.until("!document.querySelector('.gpuprof[data-ready=\"\"] > script.data')")

    def value(self, expression):
        """Of a JavaScript expression, or of the promise that it gives."""
        options = {"awaitPromise": True, "returnByValue": True}
        answer = self.send("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        """Waits until what has changed is drawn."""
        self.value("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def until(self, condition):
        for _ in range(60 * TIMEOUT):  # frames
            is_met = self.value(f"Boolean({condition})")
            self.settle()
            assert not self.problems, self.problems
            if is_met:
                return
        raise AssertionError(f"never true: {condition}")

    def each(self, selector, member="textContent"):
        """A member of each element that matches and is shown."""
        return self.value(f"{self._shown(selector)}.map((each) => each.{member})")

    def _shown(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return f"[...{found}].filter((each) => each.checkVisibility())"

    def box(self, selector, text=""):
        """Scrolls to the first element that begins with the text, and gives where it is."""
        begins = f"(each) => each.textContent.startsWith({json.dumps(text)})"
        found = f"{self._shown(selector)}.find({begins})"
        self.value(f"{found}.scrollIntoView({{block: 'center', inline: 'nearest'}})")
        self.settle()
        return self.value(f"{found}.getBoundingClientRect().toJSON()")

    def mouse(self, kind, x, y, **more):
        self.send("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)
        self.settle()

    def drag(self, start, end):
        self.mouse("Pressed", *start, button="left", clickCount=1)
        if end != start:
            self.mouse("Moved", *end, button="left")
        self.mouse("Released", *end, button="left", clickCount=1)

    def click(self, selector, text=""):
        box = self.box(selector, text)
        middle = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.drag(middle, middle)

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            event = {"key": key, "windowsVirtualKeyCode": _KEY_CODES.get(key, 0)}
            self.send("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)
        self.settle()
