"""What test_examples.py cannot run of the manual's page on telemetry."""

import yaml

from benchtrail.collect.monitoring import Monitoring
from support import manual
from support.needs import ROOT


def test_the_settings_on_the_page_are_valid():
    page = (ROOT / "docs/manual/telemetry.md").read_text(encoding="utf-8")
    gate, cooling = (
        Monitoring(**yaml.safe_load(block.text)) for block in manual.blocks(page) if block.language == "yaml"
    )
    assert gate.gate.max_temp == 82
    assert cooling.airflow.floor == 500
