"""A label, note or metric that is named like an attribute of a run."""

import re

import pytest

from support.rules import assert_doubted, assert_sound

TABLE = "data/s/tables/t.csv"
NAMES = ["origin", "status", "value", "notes", "labels", "frame", "fact", "refusal", "leaf"]


def words(project):
    article = re.search(r"<article.*</article>", project.html(), re.S)[0]
    return " ".join(re.sub("<[^>]*>", " ", article).split())


@pytest.mark.parametrize("kind", ["", " [text]"])
def test_a_page_prints_the_label_or_note(project, kind):
    headings = ",".join(name + kind for name in NAMES)
    cells = [f"my-{name}" for name in NAMES]
    project.write(TABLE, f"{headings},x [ms]\n{','.join(cells)},7\n")
    dotted = " ".join(f"{{{{ r.{name} }}}}" for name in NAMES)
    bracketed = " ".join(f'{{{{ r["{name}"] }}}}' for name in NAMES)
    assert_sound(project, f'{{% set r = run("s") %}}{dotted} {bracketed}\n\n{{{{ table(r, {NAMES}) }}}}')
    assert words(project).count(" ".join(cells)) == 3


def test_a_page_prints_the_metric(project):
    project.write(TABLE, "value [ms],status [count],origin [km],id [count]\n7,3,5,9\n")
    page = '{% set r = run("s") %}{{ r.value }} {{ r.status * 2 }}\n\n{{ table(r, ["origin", "id"]) }}'
    assert assert_sound(project, page) == ["7 ms", "6", "5", "9"]


@pytest.mark.parametrize(("heading", "cell"), [("value", "low"), ("value [ms]", "3")])
def test_methods_and_notes_of_the_run_stay_within_reach(project, heading, cell):
    project.write(TABLE, f"{heading},notes [text],x [ms]\n{cell},warm,7\n")
    page = '{% set r = run("s") %}{{ r.value("x") }} {{ r.notes["notes"] }} {{ r.notes.notes }}'
    assert assert_sound(project, page) == ["7 ms"]
    assert "warm warm" in words(project)


@pytest.mark.parametrize("name", ["repeats", "metrics", "findings", "sources", "stored"])
def test_a_list_of_the_run_that_hides_a_column_is_doubted(project, name):
    project.write(TABLE, f"{name} [count],x [ms]\n3,7\n")
    assert_doubted(project, f'{{% if run("s").{name} %}}Some{{% endif %}}', f'["{name}"]')
    assert assert_sound(project, f'{{{{ run("s")["{name}"] }}}}') == ["3"]


def test_mixed_origins_are_shown_beside_a_label_named_origin(project):
    project.write(TABLE, "origin,ttft.mean [ms]\nParis,7\n")
    project.add_run([10])
    assert_sound(project, '{{ table(runs("s"), ["origin", "ttft.mean"]) }}')
    assert "Paris 7 reported" in words(project)
