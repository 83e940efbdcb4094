import re
import shlex
import shutil

import pytest

from support import needs


@pytest.mark.parametrize("name", ["publishing", "reviewing"])
def test_the_commands_of_the_manual_work(project, name):
    project.write("data/t/tables/t.csv", "x,y [W]\n1,11\n")
    project.build('# A\n\n{{ run("t").y }}')
    shutil.copytree(project.site, project.folder / "old-site")
    text = (needs.ROOT / "docs" / "manual" / f"{name}.md").read_text(encoding="utf-8")
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines()
    assert commands
    for command in commands:
        project.cli(*shlex.split(command.replace(" ID", f" {project.trail()[0]['id']}"))[1:])
