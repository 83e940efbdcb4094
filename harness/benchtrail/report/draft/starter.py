"""New projects, from the package's `template/` folder. There `dot-` stands for a name's leading dot."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from benchtrail.errors import UserError

TEMPLATE = Path(__file__).parents[2] / "template"


def create_project(folder: Path) -> None:
    files = {}
    for source in sorted(TEMPLATE.rglob("*")):
        target = folder / source.relative_to(TEMPLATE).as_posix().replace("dot-", ".")
        # A repository that was just cloned has its hidden files already, and they are the user's to keep.
        is_kept = target.name.startswith(".") and os.path.lexists(target)
        if source.is_file() and not is_kept:
            files[target] = source
    if taken := [target for target in files if os.path.lexists(target)]:
        raise UserError(
            "this exists already, and init replaces nothing.", "Name a new folder.", str(taken[-1])
        )
    for target, source in files.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def ensure_site(folder: Path) -> list[Path]:
    """Gives a folder that has only data what it needs to build. Returns the files that were made."""
    config = folder / "mkdocs.yml"
    home = folder / "docs" / "index.md"
    if os.path.lexists(config):
        return []
    shutil.copyfile(TEMPLATE / "mkdocs.yml", config)
    if os.path.lexists(home):
        return [config]
    home.parent.mkdir(exist_ok=True)
    home.write_text(
        "# Benchmark reports\n\nEvery number here links to [the runs](runs/index.md) behind it.\n", "utf-8"
    )
    return [config, home]
