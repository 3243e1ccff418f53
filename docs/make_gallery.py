"""Make the manual's gallery pictures from finished workspaces.

python docs/make_gallery.py NAME DIR... [--motion DIR]    writes docs/images/NAME.jpg, and NAME.gif
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from opentopos.engine.orchestrator.run import Run, RunOptions
from opentopos.engine.substrate.blender import Blender
from opentopos.engine.substrate.events import Events
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.render.views import render_motion
from PIL import Image

IMAGES = Path(__file__).parent / "images"
COLUMNS, TILE = 6, 280


def write_sheet(directories: list[Path], target: Path) -> None:
    sheet = Image.new("RGB", (COLUMNS * TILE, -(-len(directories) // COLUMNS) * TILE), "white")
    for index, directory in enumerate(directories):
        with Image.open(directory / "artifacts" / "view_000.png") as view:
            tile = view.resize((TILE - 4, TILE - 4), Image.Resampling.LANCZOS)
        sheet.paste(tile, (index % COLUMNS * TILE + 2, index // COLUMNS * TILE + 2))
    sheet.save(target, quality=90)


def write_motion(directory: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, Blender() as blender:
        workspace = Workspace(Path(shutil.copytree(directory, Path(scratch) / "copy")))
        run = Run(workspace, blender, Events(workspace.path("events.jsonl"), None), RunOptions())
        if film := render_motion(blender, workspace, run.inspector.assemble().assembly, size=420, frames=24, quality=2):
            shutil.copyfile(film, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("directories", type=Path, nargs="+")
    parser.add_argument("--motion", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    write_sheet(arguments.directories, IMAGES / f"{arguments.name}.jpg")
    if arguments.motion:
        write_motion(arguments.motion, IMAGES / f"{arguments.name}.gif")
