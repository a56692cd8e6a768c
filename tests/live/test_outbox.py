import base64
import json
from contextlib import contextmanager

import pytest
from support.servers import Hook, answer, free_port, mosquitto, wait_until, web_server

from watchgraph.live.outbox import Outbox
from watchgraph.live.receivers import receiver_at
from watchgraph.media.address import Address


def alert(number, picture=None):
    when = "2027-01-05T22:00:00.000+00:00"
    words = {"state": "start", "camera": "door", "kind": "running", "reason": "A <b> runs."}
    return {"id": str(number), "start_time": when, "picture": picture, **words}


@contextmanager
def outbox(folder, address, said=None):
    box = Outbox(
        folder / "outbox", folder, receiver_at(Address(address)), ([] if said is None else said).append
    )
    try:
        yield box
    finally:
        box.close(60)


def test_a_receiver_that_is_down_loses_nothing_and_a_restart_repeats_nothing(tmp_path):
    hook, said = Hook(), []
    with web_server(hook) as address:
        address = address.replace("//", "//me:hunter2@") + "/hook/hunter2"
        with outbox(tmp_path, address, said) as box:
            box.put(alert(1))
            wait_until(lambda: not len(box))
            hook.status = 503
            box.put(alert(2))
            box.put(alert(3))
            wait_until(lambda: hook.refused > 1)
        hook.status = 200
        with outbox(tmp_path, address) as box:
            box.put(alert(4))
    assert [item["id"] for item in hook.alerts] == ["1", "2", "3", "4"]
    assert len(said) == 1 and "503" in said[0] and "hunter2" not in said[0]


def test_an_alert_that_cannot_be_saved_is_still_delivered(tmp_path):
    (tmp_path / "outbox").write_text("not a folder")
    with web_server(hook := Hook()) as address, outbox(tmp_path, address) as box:
        box.put(alert(1))
    assert len(hook.alerts) == 1


def test_the_picture_goes_along_to_a_webhook_and_through_apprise(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"picture")
    with web_server(hook := Hook()) as address:
        for scheme in ("http", "json"):
            with outbox(tmp_path, address.replace("http", scheme)) as box:
                box.put(alert(1, "a.jpg"))
    direct, apprised = hook.alerts
    assert base64.b64decode(direct["picture_base64"]) == b"picture"
    assert (apprised["title"], apprised["message"]) == ("door: running", "2027-01-05 22:00:00  A <b> runs.")
    assert base64.b64decode(apprised["attachments"][0]["base64"]) == b"picture"


@pytest.mark.parametrize("scheme", ["http", "json"])
def test_a_receiver_that_refuses_the_picture_still_gets_every_alert(tmp_path, scheme):
    (tmp_path / "a.jpg").write_bytes(bytes(5000))
    hook = Hook()

    def handle(request):
        if (size := int(request.headers["Content-Length"])) < 5000:
            return hook(request)
        request.rfile.read(size)
        return answer(request, 413, Content_Length="0")

    with web_server(handle) as address, outbox(tmp_path, address.replace("http", scheme)) as box:
        box.put(alert(1, "a.jpg"))
        box.put(alert(2))
    assert len(hook.alerts) == 2


@pytest.mark.slow
def test_alerts_wait_for_a_broker_and_reach_its_subscriber_in_order(tmp_path):
    from paho.mqtt.client import Client
    from paho.mqtt.enums import CallbackAPIVersion

    port, said, heard = free_port(), [], []
    address = f"mqtt://127.0.0.1:{port}/site/alerts"
    with outbox(tmp_path, address, said) as box:
        box.put(alert(1))
        wait_until(lambda: said)
    with mosquitto(tmp_path, port):
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_subscribe = lambda *_: heard.append("ready")
        client.on_message = lambda _, __, message: heard.append(
            (message.topic, json.loads(message.payload)["id"])
        )
        client.connect("127.0.0.1", port)
        client.subscribe("#", qos=1)
        client.loop_start()
        wait_until(lambda: heard)
        with outbox(tmp_path, address) as box:
            box.put(alert(2))
            wait_until(lambda: len(heard) == 3 and not len(box))
        client.disconnect()
        client.loop_stop()
    assert heard[1:] == [("site/alerts", "1"), ("site/alerts", "2")]
