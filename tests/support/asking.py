"""Short ways to put a request through a gateway."""

import threading

from opentopos.engine.backends.budget import Budget
from opentopos.engine.backends.choice import BackendChoice, open_backend
from opentopos.engine.backends.gateway import Gateway
from opentopos.engine.backends.messages import Message, Request


def request(text="Write the leg.", task="part.Leg", turn=1, role="agent", images=(), **more):
    fields = {"system": "You write Blender Python.", "messages": (Message("user", text, tuple(images)),)} | more
    return Request(task=task, turn=turn, role=role, answer_form="python", **fields)


def gateway(workspace, budget=None, cancel=None, pace=None, workers=None, **choice):
    backend = open_backend(BackendChoice(**choice), workspace, "agent")
    return Gateway(workspace, backend, backend, budget or Budget(5), cancel or threading.Event(), pace, workers)


def picture(path, colour="red", size=(30, 50)):
    from PIL import Image

    Image.new("RGB", size, colour).save(path)
    return path


def all_text(folder):
    return "".join(path.read_text(encoding="latin-1") for path in folder.rglob("*") if path.is_file())
