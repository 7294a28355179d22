"""One tab of headless Chromium, used with real key presses and mouse moves over DevTools.

As a program, it takes a screenshot: browser.py PAGE.html IMAGE.png
"""

import base64
import json
import os
import pathlib
import subprocess
import sys
import tempfile
from typing import Any

# DevTools reads descriptor 3 and writes descriptor 4. No name resolves, so nothing goes out.
COMMAND = (
    "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
    "--disable-component-update --no-first-run --no-proxy-server --remote-debugging-pipe "
    "--host-resolver-rules='MAP * ~NOTFOUND' about:blank 3<&0 4>&1 </dev/null >/dev/null 2>&1"
)
KEY_CODES = {"Tab": 9, "Enter": 13, "ArrowLeft": 37, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, home: str | pathlib.Path) -> None:
        self._process = subprocess.Popen(
            COMMAND,
            shell=True,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"HOME": str(home)},
        )
        self._unread = b""
        self._session: dict[str, str] = {}
        self.events: list[Any] = []  # since the page was opened
        tab = self._ask("Target.createTarget", url="about:blank")
        self._session = self._ask("Target.attachToTarget", **tab, flatten=True)
        for domain in "Page", "Runtime", "Network":
            self._ask(f"{domain}.enable")
        self._ask("Emulation.setFocusEmulationEnabled", enabled=True)

    def _read(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            more = self._process.stdout.read(1 << 16)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def _ask(self, method: str, **parameters: Any) -> Any:
        assert self._process.stdin
        request = {"id": 1, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while "id" not in (answer := self._read()):
            pass
        assert "result" in answer, answer
        return answer["result"]

    def seen(self, method: str) -> list[Any]:
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path: pathlib.Path, width: int = 1400, height: int = 1000) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._ask("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self._ask("Page.navigate", url=path.absolute().as_uri())
        while not self.seen("Page.loadEventFired"):
            self._read()

    def __call__(self, script: str) -> Any:
        """The value of the script's last statement."""
        answer = self._ask("Runtime.evaluate", expression=f"{{{script}}}", returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def press(self, key: str) -> None:
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        code = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
        self._ask("Input.dispatchKeyEvent", type="keyDown", text=text, **code)
        self._ask("Input.dispatchKeyEvent", type="keyUp", **code)

    def point_at(self, x: float, y: float) -> None:
        self._ask("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def turn_wheel(self, x: float, y: float, by: float) -> None:
        self._ask("Input.dispatchMouseEvent", type="mouseWheel", x=x, y=y, deltaX=0, deltaY=by)

    def screenshot(self) -> bytes:
        size = self("[innerWidth, document.body.scrollHeight]")
        clip = {"x": 0, "y": 0, "width": size[0], "height": size[1], "scale": 1}
        image = self._ask("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(image["data"])

    def close(self) -> None:
        """Chromium ends when its input does."""
        self._process.communicate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        tab = Browser(folder)
        tab.open(pathlib.Path(sys.argv[1]))
        pathlib.Path(sys.argv[2]).write_bytes(tab.screenshot())
        tab.close()
