"""An export in an S3 bucket. boto3 finds the credentials, the region and the endpoint by the usual AWS settings."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from warphouse.errors import UsageError

_CLIENT = Config(connect_timeout=10, retries={"mode": "standard"})
# The files of several runs move at once, so each needs no threads of its own.
_TRANSFER = TransferConfig(use_threads=False, multipart_threshold=256 * 2**20)
_CREDENTIALS = "Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and what they may do."
_ADVICE = {
    "NoSuchBucket": "Create the bucket, or check its name and AWS_ENDPOINT_URL.",
    **dict.fromkeys(
        ("AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "403"), _CREDENTIALS
    ),
}


class Bucket:
    def __init__(self, address: str) -> None:
        """`address` is what follows s3://."""
        self._bucket, _, folder = address.strip("/").partition("/")
        if not self._bucket:
            raise UsageError("the address names no bucket. Write it as s3://BUCKET/FOLDER.")
        self.shown, self._start = f"s3://{address}", f"{folder}/" if folder else ""

    @contextmanager
    def working(self, *, writes: bool) -> Iterator[Path]:
        failed = f"cannot {'write to' if writes else 'read'} {self.shown}"
        try:
            try:
                self._client = boto3.Session().client("s3", config=_CLIENT)
            except ValueError as error:  # An endpoint that is no address.
                raise UsageError(f"{failed}: {error}") from error
            with tempfile.TemporaryDirectory(prefix="warphouse-") as folder:
                yield Path(folder)
        except NoCredentialsError as error:
            raise UsageError(f"{failed}: there are no AWS credentials. {_CREDENTIALS}") from error
        except ClientError as error:
            said = error.response["Error"]
            cause = f"{said.get('Message', '').rstrip('.')} ({_code(error)})"
            raise UsageError(f"{failed}: {cause}. {_ADVICE.get(_code(error), '')}".strip()) from error
        except (BotoCoreError, Boto3Error, OSError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise UsageError(f"{failed}: {cause}. No run is half stored, so the command can be repeated.") from error

    def keys(self, folder: str) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=f"{self._start}{folder}/"
        )
        return [each["Key"].removeprefix(self._start) for page in pages for each in page.get("Contents", ())]

    def fetch(self, key: str, path: Path) -> bool:
        try:
            body = self._client.get_object(Bucket=self._bucket, Key=self._start + key)["Body"]
        except ClientError as error:
            if _code(error) == "NoSuchKey":
                return False
            raise
        with path.open("wb") as file:
            file.writelines(body.iter_chunks(2**20))
        return True

    def put(self, key: str, path: Path) -> None:
        self._client.upload_file(str(path), self._bucket, self._start + key, Config=_TRANSFER)

    def put_first(self, key: str, path: Path) -> bool:
        try:
            self._client.put_object(Bucket=self._bucket, Key=self._start + key, Body=path.read_bytes(), IfNoneMatch="*")
        except ClientError as error:
            if _code(error) in ("PreconditionFailed", "ConditionalRequestConflict"):
                return False
            raise
        return True

    def remove(self, key: str) -> None:
        self._client.delete_object(Bucket=self._bucket, Key=self._start + key)


def _code(error: ClientError) -> str:
    return error.response["Error"].get("Code", "")
