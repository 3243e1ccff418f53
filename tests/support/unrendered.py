"""The command line with blank pictures in place of renders, which are most of a scripted run's time."""

import sys

from opentopos.engine.substrate.files import replacing
from opentopos.engine.tools.render import renderer, views
from PIL import Image


def command(arguments):
    return [sys.executable, "-m", "opentopos.tests.support.unrendered", *arguments, "--attached"]


def blank(_blender, workspace, *_):
    with replacing(workspace.cache("blank.png")) as scratch:
        Image.new("RGB", (8, 8)).save(scratch)
    return [workspace.cache("blank.png")]


if __name__ == "__main__":
    views.render_part = views.render_views = views.render_limits = blank
    views.render_motion = renderer.call_renderer = lambda *_: None
    from opentopos.engine.cli.main import main

    raise SystemExit(main())
