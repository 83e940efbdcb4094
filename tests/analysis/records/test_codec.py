import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtrail.analysis.records import codec, manifest
from benchtrail.analysis.records.codec import BadField
from benchtrail.analysis.records.request import ChunkTimes, Request
from benchtrail.analysis.records.settings import LoadSettings, RunSettings
from benchtrail.analysis.values.claims import ClaimTest
from benchtrail.errors import UserError
from support.needs import ROOT

STORED = sorted((ROOT / "tests/fixtures").glob("format-*/data/*/runs/*/run.json"))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3)
JSON = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["gate", "index", "a"]), inner)
    ),
    max_leaves=6,
)


def test_every_released_manifest_is_written_again_as_it_was_read():
    assert STORED
    for file in STORED:
        parsed, _ = manifest.parse(file.read_bytes(), file.name)
        assert codec.encode(parsed) == json.loads(file.read_bytes())


def test_the_definitions_name_every_key_that_the_harness_wrote():
    measured = [manifest.parse(file.read_bytes(), "")[0] for file in STORED if "imported" not in file.parts]
    for run in measured:
        assert isinstance(run.settings, LoadSettings)
        parts = [run, run.settings, run.observed, run.observed.guards, run.host, run.engine, run.weights]
        assert [part.other for part in parts] == [{}] * len(parts)
    for file in (ROOT / "tests/fixtures").glob("format-*/data/*/runs/*/requests.jsonl"):
        for line in file.read_bytes().splitlines():
            assert codec.decode(Request, json.loads(line)).other == {}


@given(st.dictionaries(st.sampled_from(["rate", "slo", "monitoring", "threads"]), JSON))
def test_another_tools_settings_are_kept_whatever_they_hold(settings):
    written = codec.encode(codec.decode(RunSettings, settings))
    assert written.keys() <= settings.keys()
    for key in ("rate", "slo", "threads"):
        assert written.get(key) == settings.get(key) or settings[key] == []


@given(st.sampled_from(sorted(json.loads(STORED[0].read_bytes()))), JSON)
def test_no_manifest_gives_a_traceback(key, value):
    document = json.loads(STORED[0].read_bytes()) | {key: value}
    try:
        parsed, _ = manifest.parse(json.dumps(document).encode(), "run.json")
    except UserError as error:
        assert key in str(error)
    else:
        assert parsed.id == document["id"]


@pytest.mark.parametrize(
    ("kind", "fields", "said"),
    [
        (Request, {"sent": "soon"}, '"sent" cannot be read: it should be a whole number or null'),
        (Request, {"output_tokens": True}, '"output_tokens" cannot be read'),
        (ChunkTimes, {"id": 1, "times": [1, None]}, '"times.1" cannot be read: it should be a whole number'),
        (ChunkTimes, {"id": 1}, '"times" cannot be read: it is missing'),
        (ClaimTest, {"between": [1]}, '"between" cannot be read: it should be a list of 2'),
        (ClaimTest, {"roughly": 1}, '"roughly" cannot be read: it is not a known key'),
    ],
)
def test_a_wrong_field_is_named(kind, fields, said):
    with pytest.raises(BadField, match=said):
        codec.decode(kind, fields)
