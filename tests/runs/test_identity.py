"""What makes two runs the same work, as the manual's table has it."""

import hashlib
import json
import shutil

import pytest

from benchtrail.analysis.records import codec
from benchtrail.analysis.records.system import EngineFacts, Weights
from benchtrail.errors import CheckFailed
from benchtrail.runs import Store, identity
from support.needs import ROOT

FIRST = {
    "settings": {"output_tokens": 64},
    "weights": {"name": "m.gguf", "sha256": "a" * 64, "revision": "1" * 40},
    "engine": {"model": "m", "version": "1.0", "context": 512, "slots": 1},
    "host": {"cpu": "One", "cores": 4, "gpus": [{"index": 0, "name": "Card"}]},
}


def changed(**sections):
    return {name: {**FIRST[name], **sections.get(name, {})} for name in FIRST}


def two_repeats(project, second, **keys):
    project.add_run([100], attempt="one", manifest=FIRST)
    project.add_run([200], attempt="one", repeat=2, manifest=second, **keys)
    return Store(project.data).run("s")


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (changed(weights={"sha256": "b" * 64}), f"weights.sha256 is '{'a' * 64}' in one and '{'b' * 64}'"),
        (changed(weights={"sha256": None}), "in one and None in the other"),
        (changed(engine={"version": "1.1"}), "engine.version is '1.0' in one and '1.1' in the other"),
        (changed(settings={"output_tokens": 65}), "settings.output_tokens is 64 in one and 65 in the other"),
        (changed(settings={"rate": 2}), "settings.rate is None in one and 2 in the other"),
    ],
    ids=["weights", "unknown weights", "engine version", "a setting", "a further setting"],
)
def test_unlike_repeats_are_not_pooled(project, second, said):
    run = two_repeats(project, second)
    with pytest.raises(CheckFailed, match="cannot be pooled") as raised:
        run.value("ttft.mean")
    assert said in str(raised.value)
    assert Store(project.data).run("s", repeat=2).ttft.mean == 200


def test_a_measured_repeat_is_not_pooled_with_a_simulated_one(project):
    with pytest.raises(CheckFailed, match="origin is 'simulated' in one and 'measured'"):
        two_repeats(project, FIRST, origin="measured").value("ttft.mean")


def test_the_third_repeat_is_checked_too(project):
    two_repeats(project, FIRST)
    project.add_run([300], attempt="one", repeat=3, manifest=changed(engine={"version": "2"}))
    with pytest.raises(CheckFailed, match=r"engine\.version"):
        Store(project.data).run("s").value("ttft.mean")


def test_repeats_pool_whatever_was_observed_or_the_weights_file_was_called(project):
    second = changed(weights={"name": "copy.gguf"}) | {"observed": {"load_seconds": 3}}
    assert two_repeats(project, second).ttft.mean == 150


def test_a_run_supersedes_by_its_labels_alone(project):
    project.add_run([100], manifest=FIRST)
    project.add_run([200], manifest=changed(weights={"sha256": "b" * 64}, engine={"version": "2"}))
    project.add_run([300], concurrency=2, manifest=FIRST)
    with pytest.warns(UserWarning, match="measured otherwise"):
        assert [run.ttft.mean for run in Store(project.data).runs("s")] == [200, 300]


def warnings(project, first, second, **keys):
    project.add_run([100, 101], profile="a", manifest=first)
    project.add_run([100, 101], profile="b", manifest=second, **keys)
    return warnings_of(project)


def warnings_of(project):
    (row,) = json.loads(project.cli("compare", "a", "b", "--json").stdout)
    return [(warning["code"], warning["baseline"], warning["value"]) for warning in row["warnings"]]


UNHASHED = changed(weights={"sha256": None})
UNNAMED = changed(weights={"name": None, "sha256": None, "revision": None})


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (FIRST, changed(engine={"version": "2", "context": 9}), []),
        (FIRST, changed(weights={"sha256": "b" * 64}), [("weights", "m.gguf@aaaaaaaa", "m.gguf@bbbbbbbb")]),
        (FIRST, changed(weights={"revision": "2" * 40}, engine={"model": "alias"}), []),
        (
            FIRST,
            changed(weights={"name": None, "sha256": None, "revision": "2" * 40}),
            [("weights", "m.gguf@11111111", "m@22222222")],
        ),
        (FIRST, UNHASHED, []),
        (FIRST, {**UNNAMED, "engine": {"model": "n"}}, [("weights", "m.gguf", "n")]),
        (FIRST, changed(host={"cores": 8}), [("host", "One, 4 cores, Card", "One, 8 cores, Card")]),
        (FIRST, {**FIRST, "host": {"cpu": "One"}}, [("host", "One, 4 cores, Card", "One")]),
        (FIRST, {**FIRST, "host": {}}, []),
    ],
    ids=range(9),
)
def test_a_comparison_warns_by_the_surest_fact_that_both_runs_have(project, first, second, expected):
    assert warnings(project, first, second) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"tokens": 12}, [("output_tokens", 11, 12)]),
        ({"concurrency": 2}, [("concurrency", 1, 2)]),
        ({"rate": 5}, [("rate", "none", 5)]),
        ({"origin": "measured"}, [("origin", "simulated", "measured")]),
    ],
)
def test_a_comparison_warns_of_another_length_load_or_origin(project, keys, expected):
    assert warnings(project, FIRST, FIRST, **keys) == expected


@pytest.mark.parametrize(("tokens", "warned"), [(205, []), (207, [("output_tokens", 200, 207)])])
def test_lengths_may_differ_by_three_percent(project, tokens, warned):
    project.add_run([100, 101], profile="a", tokens=200)
    project.add_run([100, 101], profile="b", tokens=tokens)
    assert warnings_of(project) == warned


def server_digest(origin="measured", **sections):
    manifest = changed(**sections)
    stored = identity.unstored(
        origin=origin,
        engine=codec.decode(EngineFacts, manifest["engine"]),
        weights=codec.decode(Weights, manifest["weights"]),
    )
    return identity.server_digest(stored)


def test_a_servers_name_follows_its_set_up_and_not_its_address():
    engines = [{"version": "2"}, {"context": 9}, {"slots": 2}, {"command": ["x"]}]
    engines += [{"body": {"top_k": 1}}, {"settings": {"dtype": "half"}}]
    digests = [server_digest(), server_digest("simulated")]
    digests += [server_digest(engine=engine) for engine in engines]
    digests += [server_digest(weights={key: "c" * 40}) for key in ("sha256", "revision")]
    assert len(set(digests)) == len(digests)
    assert server_digest(engine={"url": "http://HOST:1", "memory": {"kv_tokens": 5}}) == server_digest()


def test_a_servers_digest_is_the_one_that_stored_profile_names_end_in():
    facts = [["1.0", 512, 1, {"a": 1, "b": 2}, None, None], "a" * 64, "1" * 40, False]
    expected = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]
    assert server_digest(engine={"body": {"b": 2, "a": 1}}) == expected


@pytest.mark.parametrize("name", ["measured-here", "simulated-soak"])
def test_runs_that_a_release_stored_count_as_done_when_their_study_is_resumed(project, name):
    shutil.copytree(ROOT / "data" / name, project.data / name)
    runs = [run for run in Store(project.data).study(name).stored if not run.superseded]
    done = [run for run in runs if run.status != "stopped" and not run.manifest.observed.blocked]
    plan = project.cli("run", f"data/{name}/study.yml", "--resume", "--dry-run").stdout
    assert done and f"and {len(done)} done already" in plan


def test_how_a_profile_is_reached_does_not_change_what_it_measures():
    digest = identity.profile_digest({"model": "m"})
    assert identity.profile_digest({"model": "m", "repeats": 3, "api_key_env": "KEY"}) == digest
    assert identity.profile_digest({"model": "m", "args": ["--threads", "2"]}) != digest
