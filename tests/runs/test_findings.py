"""The registry of findings, and those who read it."""

import re
import typing

import pytest

from benchtrail.analysis.records.manifest import Finding
from benchtrail.collect.guards import judge
from benchtrail.runs import findings
from benchtrail.runs.writer import RunWriter
from support.needs import ROOT


def store(project, *kinds, message="Seen.", **options):
    with RunWriter(project.data, {"study": "s"}, "simulated", "one") as run:
        for kind in kinds:
            run.add_finding(kind, message, **options)
    return run


@pytest.mark.parametrize(
    ("kinds", "status"),
    [
        ([findings.SLO_MISSED], "ok"),
        ([findings.THERMAL_SLOWDOWN, findings.SLO_MISSED], "stopped"),
        ([findings.ENGINE_DIED, findings.INTERRUPTED], "failed"),
    ],
)
def test_a_run_gets_the_worst_status_that_its_findings_bring(project, kinds, status):
    store(project, *kinds)
    (run,) = project.show()
    assert (run["status"], [each["code"] for each in run["findings"]]) == (status, [k.code for k in kinds])


def test_a_finding_that_is_tolerated_leaves_the_run_ok(project):
    store(project, findings.ERRORS, tolerated=True)
    assert project.show()[0]["status"] == "ok"


@pytest.mark.parametrize("message", ["Seen.", "Seen. Send more requests."])
def test_the_terminal_and_the_runs_page_give_the_remedy_once(project, message):
    run = store(project, findings.CONCURRENCY_NOT_REACHED, message=message)
    project.build("# A")
    for text in (project.cli("show").stdout, project.html(f"runs/s/{run.manifest.id}.html")):
        assert text.count("Send more requests.") == 1


def test_a_code_from_a_newer_version_is_shown_as_it_is(project):
    with RunWriter(project.data, {"study": "s"}, "simulated", "one") as run:
        run.manifest.findings.append(Finding("not_known_yet", "Seen."))
    assert "not_known_yet: Seen." in project.cli("show").stdout


def test_each_bad_outcome_of_a_guard_is_a_finding_that_fails():
    (outcomes,) = [hint for name, hint in vars(judge).items() if name.endswith("Outcome")]
    statuses = {findings.KINDS[code].status for code in typing.get_args(outcomes) if code != "ok"}
    assert statuses == {"failed"}


def test_every_kind_is_given_somewhere():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "harness").rglob("*.py"))
    by_name = {name.lower() for name in re.findall(r"findings\.([A-Z_]+)", source)}
    by_guards = {kind.code for kind in findings.KINDS.values() if kind.group == "Guards" and kind.cause}
    assert set(findings.KINDS) - by_name - by_guards == set()
