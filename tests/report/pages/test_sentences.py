"""What a value's trail says of its calculation, in the trail page that needs no script."""

import pytest
from markupsafe import Markup

from support.project import Project

TABLE = """
    engine,concurrency,speed [tok/s],hits [%]
    a,32,400.8,21
    b,4,400.0,20
    """
PAGE = """
    {% set a, b = run("t", engine="a"), run("t", engine="b") %}
    {{ claim("alike", (a.speed / b.speed - 1) | abs, below=0.01) }}
    {{ claim("as many", a.hits, about=b.hits) }}
    {{ claim("the long way round", ((((a.speed / b.speed) * 3 - 1) / 7 - 5) / 9) | abs, below=1) }}
    """


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sentences"))
    project.write("data/t/tables/t.csv", TABLE)
    project.build(PAGE)
    return Markup(project.html("trail/index.html")).striptags()


def test_a_small_difference_is_taken_of_numbers_that_show_it(said):
    assert "is 1.002×. 1.002× minus 1 is 0.00200×." in said


def test_runs_at_unlike_loads_are_named_with_their_loads(said):
    assert "of a · concurrency 32 (400.8 tok/s) divided by the speed of b · concurrency 4" in said


def test_a_tolerance_of_a_percentage_is_in_points(said):
    assert "within 2 percentage points of" in said


def test_a_long_account_begins_with_its_conclusion(said):
    assert "“the long way round” holds: −0.524× without its sign is 0.524×, which is below 1×." in said
