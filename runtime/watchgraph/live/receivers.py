"""Where alerts go: a webhook, an MQTT broker, or one of Apprise's services."""

import base64
import json
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from watchgraph.core.errors import UsageError, WatchgraphError
from watchgraph.media.address import Address

_TIMEOUT = 10.0


class NotDelivered(WatchgraphError):
    """The message never holds the address."""


class PerhapsTooLarge(NotDelivered):
    """The alert may be taken without its picture."""


class Receiver(ABC):
    def __init__(self, address: Address) -> None:
        self.address = address

    def __str__(self) -> str:
        # A webhook's path and a broker's topic are often all that protects them.
        return f"{self.address.scheme}://{self.address.host or '...'}"

    @abstractmethod
    def deliver(self, alert: dict[str, Any], picture: Path | None) -> None:
        """Returns once the other side has acknowledged it, or else raises `NotDelivered`."""


def receiver_at(address: Address) -> Receiver:
    if address.scheme not in ("http", "https", "mqtt", "mqtts"):
        return AppriseService(address)
    try:
        parts = urlsplit(address.reveal())
        is_sound = parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise UsageError(f"the {address.scheme}:// address to notify has no host, or a wrong port")
    return Webhook(address) if address.scheme.startswith("http") else Broker(address)


def _as_json(alert: dict[str, Any], picture: Path | None) -> bytes:
    encoded = base64.b64encode(picture.read_bytes()).decode() if picture else None
    return json.dumps(alert | {"picture_base64": encoded}).encode()


class Webhook(Receiver):
    def deliver(self, alert: dict[str, Any], picture: Path | None) -> None:
        import httpx

        # Loading the certificates takes longer than the rest of a plain request.
        verify = self.address.scheme == "https"
        headers = {"Content-Type": "application/json"}
        try:
            answer = httpx.post(
                self.address.reveal(),
                content=_as_json(alert, picture),
                headers=headers,
                timeout=_TIMEOUT,
                verify=verify,
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error) if isinstance(error, httpx.NetworkError) else type(error).__name__
            raise NotDelivered(cause or "the connection failed") from None
        if not answer.is_success:
            fault = (
                PerhapsTooLarge
                if answer.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE
                else NotDelivered
            )
            raise fault(f"it answers with the status {answer.status_code}")


class Broker(Receiver):
    def __init__(self, address: Address) -> None:
        super().__init__(address)
        url = address.reveal()
        self._parts = urlsplit(url, allow_fragments=False)
        self._topic = unquote(self._parts.path[1:]) or "watchgraph"
        if {"#", "+"} & set(self._topic):
            raise UsageError(f"the topic of {self} holds # or +, which are for subscribing only")

    def deliver(self, alert: dict[str, Any], picture: Path | None) -> None:
        from paho.mqtt.client import MQTT_ERR_SUCCESS, Client, error_string
        from paho.mqtt.enums import CallbackAPIVersion

        parts, is_secure = self._parts, self.address.scheme == "mqtts"
        client = Client(CallbackAPIVersion.VERSION2)
        if parts.username:
            client.username_pw_set(unquote(parts.username), parts.password and unquote(parts.password))
        if is_secure:
            client.tls_set()
        try:
            client.connect(parts.hostname or "", parts.port or (8883 if is_secure else 1883), round(_TIMEOUT))
            with closing(client.socket()):  # type: ignore[type-var]
                message = client.publish(self._topic, _as_json(alert, picture), qos=1)
                for _ in range(round(10 * _TIMEOUT)):
                    if (fault := client.loop(0.1)) != MQTT_ERR_SUCCESS:
                        # A broker hangs up on a packet that is past its limit.
                        raise PerhapsTooLarge(error_string(fault).rstrip(".").lower())
                    if message.is_published():
                        client.disconnect()
                        return
        except OSError as error:
            raise NotDelivered(error.strerror or "the connection failed") from None
        raise NotDelivered("it does not acknowledge the message")


class AppriseService(Receiver):
    def __init__(self, address: Address) -> None:
        super().__init__(address)
        if not self._service():
            raise UsageError(
                f"cannot notify {self}: it is no http://, https:// or mqtt:// address, and Apprise does not"
                " know it or misses a part of it"
            )

    def __str__(self) -> str:
        # In many of these the token stands where the host would.
        return f"{self.address.scheme}://..."

    def deliver(self, alert: dict[str, Any], picture: Path | None) -> None:
        service, has_ended = self._service(), alert["state"] == "end"
        when = alert["end_time" if has_ended else "start_time"][:19].replace("T", " ")
        takes_picture = picture and service[0].attachment_support
        if not service.notify(
            title=f"{alert['camera']}: {alert['kind']}" + " ended" * has_ended,
            body=f"{when}  {alert['reason']}",
            body_format="text",
            notify_type="info" if has_ended else "warning",
            attach=str(picture) if takes_picture else None,
        ):
            raise PerhapsTooLarge("the service cannot be reached, or refuses the message")

    def _service(self) -> Any:
        from apprise import Apprise, AppriseAsset

        # By default its messages make the reader's app load a logo from Apprise's own site.
        service = Apprise(asset=AppriseAsset(app_id="watchgraph", image_url_mask="", image_url_logo=""))
        service.add([self.address.reveal() if self.address.host else self.address.as_given])
        return service
