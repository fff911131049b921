"""Media by URL, in both directions, as OmniServe needs."""

import base64
import json
import time

import httpx2

from emo_assets.providers.base import CallFailed, Stopped
from emo_assets.providers.http_client import fetch, new_client, plain_request
from emo_assets.providers.secrets import read_secret
from emo_assets.records import Media, Raw
from emo_assets.settings import Settings

_URL_SECONDS = 3_600
_DOWNLOAD_TRIES = 3


class MediaStorage(Settings):
    """An S3-compatible bucket, for a server that takes media by URL."""

    endpoint_url: str | None = None
    bucket: str
    region: str = "us-east-1"
    access_key_env: str = "AWS_ACCESS_KEY_ID"
    secret_key_env: str = "AWS_SECRET_ACCESS_KEY"
    shared_with_server: bool = False


class MediaBucket:
    def __init__(self, storage: MediaStorage) -> None:
        try:
            import boto3
            from botocore.config import Config
            from botocore.exceptions import BotoCoreError, ClientError
        except ImportError:
            raise Stopped("not_installed", "S3 storage needs boto3: pip install boto3") from None
        self._bucket = storage.bucket
        self._is_shared = storage.shared_with_server
        self._errors = (BotoCoreError, ClientError)
        self._s3 = boto3.Session().client(
            "s3",
            endpoint_url=storage.endpoint_url,
            region_name=storage.region,
            aws_access_key_id=read_secret(storage.access_key_env),
            aws_secret_access_key=read_secret(storage.secret_key_env),
            config=Config(signature_version="s3v4", retries={"total_max_attempts": 1}),
        )

    def check(self) -> None:
        try:
            self._s3.head_bucket(Bucket=self._bucket)
        except self._errors as error:
            raise Stopped("storage", f"{error}. Create the bucket, or check `storage`.") from None

    def url_of(self, media: Media) -> str:
        place = {"Bucket": self._bucket, "Key": f"emo/{media.sha256}{media.path.suffix}"}
        content_type = "audio/wav" if media.kind == "audio" else "image/png"
        try:
            self._s3.put_object(**place, Body=media.path.read_bytes(), ContentType=content_type)
        except self._errors as error:
            raise CallFailed("storage", f"upload failed: {error}", passing=True) from None
        if self._is_shared:
            return f"s3://{place['Bucket']}/{place['Key']}"
        return self._s3.generate_presigned_url("get_object", Params=place, ExpiresIn=_URL_SECONDS)


def with_downloaded_speech(reply: bytes, timeout: float) -> Raw:
    """The reply's link dies within the hour, so the sound is stored with it.

    Nothing here may raise: the reply is paid for, and its text is worth keeping alone.
    """
    envelope = {"reply": reply.decode(errors="replace"), "audio": None}
    for attempt in range(_DOWNLOAD_TRIES):
        try:
            link = json.loads(reply)["choices"][0]["message"]["audio"]["data"]
            url = base64.urlsafe_b64decode(link + "==").decode()
            with new_client(url) as client:
                response, sound, _ = fetch(plain_request(client, url, None, timeout), timeout)
            response.raise_for_status()
            envelope["audio"] = base64.b64encode(sound).decode()
            break
        except (LookupError, TypeError, ValueError, httpx2.InvalidURL, CallFailed, Stopped):
            break
        except httpx2.HTTPError:
            time.sleep(attempt)
    return Raw("chat-linked", json.dumps(envelope).encode())
