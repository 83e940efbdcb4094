"""What an author gets from airflow() and airflow_model(), with the manual's own examples."""

import gzip
import json
import re
import shlex

import pytest

from benchtrail.analysis.values.evaluate import Evaluator
from benchtrail.report.simulator import files
from support import airflow_reference as reference
from support.needs import ROOT

MANUAL = (ROOT / "docs/manual/simulator.md").read_text(encoding="utf-8")
LAB = 'runs("lab", table="thermal")'


def examples(language):
    return re.findall(rf"```{language}[^\n]*\n(.*?)```", MANUAL, re.DOTALL)


@pytest.fixture
def lab(project):
    project.write("data/lab/tables/thermal.csv", examples("csv")[0])
    return project


def test_every_result_of_the_model_is_simulated_and_can_be_recomputed_from_the_site(airflow_site):
    results = [
        value
        for value in airflow_site.trail("airflow/index.html")
        if value["formula"]["op"].startswith("airflow")
    ]
    evaluator = Evaluator(lambda path: (airflow_site.site / path).read_bytes())
    assert len(results) >= 15
    for value in results:
        assert value["origin"] == "simulated"
        assert [file["path"] for file in value["files"]] == ["data/rtx-5060-ti/tables/thermal.csv"]
        assert evaluator.evaluate(value["formula"]).number == value["value"]


def test_the_simulator_with_its_data_is_under_100_kb_gzipped(airflow_site):
    section = re.search(
        r'<section class="bt-air".*?</section>', airflow_site.html("airflow/index.html"), re.DOTALL
    )[0]
    parts = [
        section.encode(),
        *(path.read_bytes() for path in airflow_site.site.glob("assets/benchtrail/airflow/*")),
    ]
    assert len(parts) == 3
    assert sum(len(gzip.compress(part)) for part in parts) < 100_000


def test_a_fresh_solution_gives_the_same_script_as_the_cached_one(airflow_site, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "user_cache_path", lambda _: tmp_path)
    for _ in ("solved", "read back"):
        files.solved.cache_clear()
        assert (
            files.script().encode()
            == (airflow_site.site / "assets/benchtrail/airflow/airflow.js").read_bytes()
        )


def test_the_manuals_page_examples_build_and_follow_the_readings(lab):
    lab.build("# Lab\n\n" + "\n".join(examples("jinja")) + "\n{{ model.at().core }} {{ model.at().exhaust }}")
    assert {"76.0 °C", "28.0 °C"} <= {value["text"] for value in lab.trail()}
    assert (
        "benchtrail airflow --point duty=35,power=160,inlet=21,core=76,exhaust=28 --point duty=75"
        in lab.html()
    )
    assert "Load Python" not in lab.html()


def test_the_manuals_command_and_python_agree(lab, capsys):
    arguments = [*shlex.split(examples("sh")[0])[1:], "--assume", "host_power=180", "--json"]
    states = json.loads(lab.cli(*arguments).stdout)["states"]
    exec(examples("python")[0], {})
    printed = float(capsys.readouterr().out.split()[0])
    assert printed == pytest.approx(next(state["core"] for state in states if state["duty"] == 15))


def test_readings_may_be_labels_samples_or_in_other_units(project):
    project.write(
        "data/lab/tables/thermal.csv",
        "fan_duty,gpu_power [kW],inlet_temp [C],gpu_temp [°C]\n40,0.2,20,69\n40,0.2,20,71\n",
    )
    project.build(
        f"# Lab\n\n{{{{ airflow_model({LAB}).at(duty=40, power=200).core }}}} {{{{ airflow({LAB}) }}}}"
    )
    assert "70.0 °C" in [value["text"] for value in project.trail()]


def test_the_least_safe_duty_is_a_band_that_allows_for_the_peak_in_the_data(airflow_site):
    shown = [
        value["text"]
        for value in airflow_site.trail("airflow/index.html")
        if value["formula"].get("quantity") == "least_safe_duty"
    ]
    low, high = reference.least_safe_duty_band(power=180, inlet=23, spike=83 - 80)
    assert f"{low}–{high} %" in shown


def test_each_wrong_call_stops_the_build_at_its_line(lab):
    wrong = {
        f'airflow({LAB}, preset="starve")': 'Did you mean "starved"',
        f"airflow({LAB}, hostpower=100)": 'Did you mean "host_power"',
        f'airflow({LAB}, host_power=given(3, "s", "why"))': "needs it in W",
        f"airflow({LAB}, card_flow=0)": "out of range",
        f"airflow({LAB}, host_power=3000, full_airflow=100)": "Point 2: The duty is 600",
        'airflow(runs("lab", cooling="raised"))': "None of these runs can calibrate",
        f"airflow_model({LAB}).at(dutty=3).core": 'Did you mean "duty"',
        f"airflow_model({LAB}).at().cor": 'Did you mean "core"',
        f"airflow_model({LAB}).at().band.cor": 'Did you mean "core"',
        f"airflow_model({LAB}).at().band": "A band needs a quantity",
        f"airflow_model({LAB}).at(power=900).least_safe_duty": "No fan duty keeps the card below",
        f"airflow_model({LAB}).at()": "Take one of: upstream",
    }
    errors = lab.build("".join(f"{{{{ {call} }}}}\n" for call in wrong), exit_code=1).stderr.split("\n\n")
    for line, message in enumerate(wrong.values(), 1):
        assert any(f"docs/index.md:{line}:" in error and message in error for error in errors), errors
