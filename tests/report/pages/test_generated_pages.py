import re
import shlex
import subprocess

import yaml

from benchtrail.runs import findings
from benchtrail.runs.writer import RunWriter, new_id


def test_every_value_has_an_anchor_on_the_trail_page(built):
    anchors = re.findall(r' id="([0-9a-f]{12})"', built.html("trail/index.html"))
    assert sorted(anchors) == sorted({entry["id"] for entry in built.trail()})


def test_the_trail_page_of_a_large_table_stays_small(project):
    project.write("data/t/tables/t.csv", "x,y [W]\n" + "".join(f"{x},{x * 3}\n" for x in range(1000)))
    project.build('# A\n\n{{ table(runs("t"), ["x", "y"]) }}')
    assert len(project.trail()) == 2000
    assert len(project.html("trail/index.html")) < 120 * 2000


def test_a_runs_page_shows_the_command_that_repeats_it(project):
    command = ["benchtrail", "run", "--url", "http://127.0.0.1:1", "--model", "a <model>"]
    with RunWriter(project.data, {"study": "s"}, "simulated", new_id(), command=command) as run:
        run.add_finding(findings.CLIENT_BOUND, "The <client> was busy.")
    project.build()
    html = project.html(f"runs/s/{run.manifest.id}.html")
    assert shlex.join(command).replace("<", "&lt;").replace(">", "&gt;").replace("'", "&#39;") in html
    assert "The &lt;client&gt; was busy." in html


def test_the_workflow_of_a_new_project_builds_it_for_a_sub_path(project):
    project.cli("init", ".")
    project.write("docs/index.md", '# A\n\n{{ run("example", concurrency=1).ttft.p50 }}')
    jobs = yaml.safe_load((project.folder / ".github/workflows/benchtrail.yml").read_text())["jobs"]
    steps = {step.get("name"): step.get("run") for step in jobs["build"]["steps"]}
    for line in steps["Build and verify"].splitlines():
        command = line.partition(" 2>&1")[0]
        project.cli(*shlex.split(command.replace("$SITE_URL", "https://example.org/reports"))[1:])
    assert 'href="/reports/assets/benchtrail/benchtrail.css"' in project.html("404.html")
    assert jobs["publish"]["steps"][0]["uses"].startswith("actions/deploy-pages@")

    def install(source):
        script = f'python() {{ echo "$@"; }}\nSOURCE={source}\n{steps["Install benchtrail"]}'
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script], cwd=project.folder, capture_output=True, text=True
        )

    assert install("").returncode == install("benchtrail").returncode == 1
    assert install("git+https://example.org/b").stdout == "-m pip install git+https://example.org/b\n"
    project.write("vendor/benchtrail-1-py3-none-any.whl", "")
    assert install("").stdout == "-m pip install ./vendor/benchtrail-1-py3-none-any.whl\n"


def test_a_tick_under_a_point_has_all_its_digits(project):
    project.write("data/t/tables/t.csv", "x,y [W]\n0,1\n64,2\n")
    project.build('# A\n\n{{ line(runs("t"), x="x", y="y") }}')
    assert ">64</text>" in project.html()
