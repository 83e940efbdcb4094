"""The examples of the manual's page, run as they are written."""

import re
import shlex

import yaml

from benchtrail.analysis.metrics import METRICS
from benchtrail.cli.commands.cool import command as cool
from benchtrail.cli.options import monitor_options
from benchtrail.collect.monitoring import Monitoring
from support.needs import ROOT

PAGE = (ROOT / "docs/manual/telemetry.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)


def test_the_walk_through_ends_in_a_stopped_run_and_a_page_that_verifies(project):
    start, look, load, _ = (shlex.split(line)[1:] for block in blocks("sh") for line in block.splitlines())
    with project.mock(*start[3:]) as url:
        look, load = (
            [word.replace("http://127.0.0.1:8090", url) for word in words] for words in (look, load)
        )
        assert "Simulated GPU" in project.cli(*look).stdout
        assert "temperature_limit" in project.cli(*load, exit_code=1).stdout
    project.build(blocks("jinja")[0])
    assert "Gate 75" in project.html()
    project.cli("verify", "site")


def test_the_keys_flags_and_metrics_on_the_page_exist():
    assert Monitoring(**yaml.safe_load(blocks("yaml")[0])).airflow.floor == 500
    assert cool.make_context("cool", shlex.split(blocks("sh")[-1])[2:]).params["slot"] == "1"
    listed = re.findall(r"^\| `[\w.]+` \| `(--[\w-]+)`", PAGE, re.M)
    assert sorted(listed) == sorted(option.opts[0] for option in monitor_options.OPTIONS)
    sampled = PAGE.partition("| From |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", sampled)) <= set(METRICS)
