"""Device strings, against a regular expression."""

import re

import argand as ag


def seeds():
    return [b"cpu", b"cuda", b"gpu:0", b"cuda:255"]


def check(data):
    text = data.decode("latin1")
    match = re.fullmatch(r"(?:cuda|gpu)(?::0*([0-9]{1,3}))?", text)
    index = int(match[1] or 0) if match else 256
    expected = "cpu" if text == "cpu" else f"cuda:{index}" if index < 256 else None
    try:
        device = ag.Device(text)
    except ValueError as error:
        assert expected is None and "is not a device" in str(error)
    else:
        assert str(device) == expected and ag.Device(str(device)) == device
