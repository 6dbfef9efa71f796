"""Drives headless Firefox through Marionette, its built-in protocol: JSON messages, each after its length."""

import json
import os
import socket
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager

PREFERENCES = {
    # Any free port of this machine. Firefox writes its choice into the profile.
    "marionette.port": 0,
    # No background networking.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
}


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self._receive()
        self._ask("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def _ask(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def show(self, path, width=None):
        if width:
            # No window can be as narrow as a phone, but a frame can.
            frame = f'<iframe src="{path.name}" style="width: {width}px; height: 700px; border: 0"></iframe>'
            path = path.with_suffix(".frame.html")
            path.write_text(frame)
        self._ask("Navigate", url=path.as_uri())
        if width:
            self._ask("SwitchToFrame", id=0)

    def evaluate(self, function):
        return self._ask("ExecuteScript", script=f"return ({function})()", args=[])

    def pdf(self):
        return b64decode(self._ask("Print", page={"width": 21, "height": 29.7}, shrinkToFit=False, background=True))


@contextmanager
def running(program, profile):
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--offline", "--marionette", "--no-remote", "--profile", profile]
    environment = os.environ | {"HOME": str(profile)}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        with (
            socket.create_connection(("127.0.0.1", _port(profile)), timeout=90) as link,
            link.makefile("rwb") as stream,
        ):
            yield Firefox(stream)
    finally:
        process.terminate()
        process.wait()


def _port(profile):
    announced = profile / "MarionetteActivePort"
    for _ in range(900):
        if announced.exists() and (port := announced.read_text()):
            return int(port)
        time.sleep(0.1)
    raise TimeoutError("Firefox did not start")
