import os
import runpy

from benchtrail.runs import Store
from support.needs import ROOT


def test_a_part_of_the_benchmark_names_its_machine_and_leaves_the_other_rows_theirs(tmp_path):
    script = tmp_path / "scripts/performance_tables.py"
    script.parent.mkdir()
    script.write_bytes((ROOT / "scripts/performance_tables.py").read_bytes())
    study = tmp_path / "data/performance"
    (study / "tables").mkdir(parents=True)
    (study / "study.yml").write_text("title: Clients\n")
    (study / "tables/clients.csv").write_text("client,cpu [s],machine [text]\nown,9,older\npeer,40,older\n")

    save = runpy.run_path(str(script))["save"]
    save("clients", [{"client": "own", "cpu [s]": 3}], keep=lambda row: row["client"] != "own")

    own, peer = (Store(tmp_path / "data").run("performance", client=name) for name in ("own", "peer"))
    assert (own["cpu"].text, peer["cpu"].text) == ("3 s", "40 s")
    assert own.machine.endswith(f", {os.cpu_count()} cores")
    assert peer.machine == "older"
