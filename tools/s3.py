"""A real S3 server on loopback, for the tests and the benchmarks. `make .tools/conda` installs it."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

WEED = Path(__file__).resolve().parents[1] / ".tools" / "conda" / "bin" / "weed"
BUCKET = "results"
_KEY, _SECRET = "synthetic-key", "synthetic-secret"


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen

    @property
    def variables(self) -> dict[str, str]:
        """They lead boto3 here, and to no other host or settings."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": "/dev/null",
            "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
            "no_proxy": "127.0.0.1",
        }

    def client(self):
        once = Config(retries={"total_max_attempts": 1}, proxies={})
        return boto3.Session(_KEY, _SECRET).client("s3", endpoint_url=self.variables["AWS_ENDPOINT_URL"], config=once)


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    """With the one bucket `BUCKET`."""
    user = {"name": "tests", "credentials": [{"accessKey": _KEY, "secretKey": _SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    ports = _free_ports(
        [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    )
    options = {
        **ports,
        "ip": "127.0.0.1",
        "dir": folder,
        "s3.config": folder / "s3.json",
        "s3.port.iceberg": 0,
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 30,
        "volume.minFreeSpace": "100MiB",
    }
    command = [WEED, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("a") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process:
        try:
            _wait_for(server := Server(ports["s3.port"], process))
            yield server
        finally:
            process.kill()


def _free_ports(names: list[str]) -> dict[str, int]:
    with ExitStack() as held:
        return {name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names}


def _wait_for(server: Server) -> None:
    client, deadline = server.client(), time.monotonic() + 120
    while True:
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=BUCKET)
            client.put_object(Bucket=BUCKET, Key="ready", Body=b"x" * 4096)
            return
        except (BotoCoreError, ClientError):
            if time.monotonic() > deadline or server.process.poll() is not None:
                raise
            time.sleep(0.2)
