"""Debian's Firefox, driven over WebDriver BiDi. Playwright drives only a build of its own."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from websockets.sync.client import connect

from support import needs

DRAWN = """new Promise(function look(done) {
    if ("drawn" in document.documentElement.dataset) done();
    else setTimeout(look, 50, done);
})"""


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers, self.problems = socket, count(), []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("emulation.setNetworkConditions", networkConditions={"type": "offline"}, contexts=[self.tab])

    def call(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(timeout=90))).get("id") != number:
            if message["params"]["level"] == "error":
                self.problems.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, path, view=""):
        self.call(
            "browsingContext.navigate", context=self.tab, url=Path(path).resolve().as_uri() + view, wait="complete"
        )
        self.evaluate(DRAWN)

    def evaluate(self, expression):
        """For a text, a number or a truth value."""
        answer = self.call("script.evaluate", expression=expression, target={"context": self.tab}, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"].get("value")


@contextmanager
def firefox(profile):
    """With the network off."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    needs(program, "Firefox is not installed")
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening on" in line).split()[-1]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
