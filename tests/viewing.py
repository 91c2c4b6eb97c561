"""Reads what a view would put on the screen, without a browser."""

import base64
import json
import re
import zlib
from xml.etree import ElementTree

import newir
from demo import write_small_model


def parse(markup):
    """The views write HTML that is also XML, so this fails on any name that has become markup."""
    return ElementTree.fromstring(f"<root>{markup}</root>")


def find(markup, *classes):
    root = parse(markup) if isinstance(markup, str) else markup
    return [node for node in root.iter() if set(classes) <= set(node.get("class", "").split())]


def text_of(markup):
    root = parse(markup) if isinstance(markup, str) else markup
    return " ".join(" ".join(root.itertext()).split())


def texts(svg):
    return [node.text for node in parse(svg).iter() if node.tag.endswith("text")]


def titles(markup, *classes):
    return [find(card, "title")[0].text for card in find(markup, *classes)]


def still_picture(bundle):
    return base64.b64decode(re.search(r"svg\+xml;base64,([^\"]*)", bundle["text/html"])[1]).decode()


def answers_in(page):
    """What a saved page answers to each action."""
    packed = re.search(r'<script type="application/zlib">(.*?)</script>', page)[1]
    data = json.loads(zlib.decompress(base64.b64decode(packed)))
    return {
        key: {slot: data["texts"][x] if isinstance(x, int) else x for slot, x in patch.items()}
        for key, patch in data["patches"].items()
    }


def act(view, *action):
    return view._respond(list(action))


def click(view, element):
    """What the page's script sends for a click."""
    patch = act(view, "workbench", "select", element.get("data-ops")) if element.get("data-ops") else {}
    action = element.get("data-do") or element.get("data-live")
    return patch | (act(view, *json.loads(action)) if action else {})


def built(function, **shapes):
    program = newir.static.Program()
    with newir.static.program_guard(program):
        function(*(newir.static.data(name, shape) for name, shape in shapes.items()))
    return program


def small_model(folder):
    write_small_model(folder)
    return newir.load_model(folder)
