"""`history()` in a built page."""

import numpy as np
import pytest

from support.figures import figures
from support.histories import add_attempts, noisy, write_series


def test_points_levels_and_changes_are_traced_and_notes_stay_text(project):
    numbers = noisy([100] * 6 + [130] * 6)
    write_series(project, **{"=parse<b>": numbers, "old": [50] * 4})
    project.write("data/s/tables/u.csv", "build,size [kB]\n1234567,5\n0012345,0\n0012345,1\n0012345,8\n")
    add_attempts(project, [10, 10, None, 20, 20])
    project.build(
        """
        # History

        {{ history("s", "wall [s]", by="commit", annotations={"c06": "A new <i>allocator</i>"}) }}

        {{ history("s", "ttft.mean", title="The wait") }}

        {{ history(runs("s", table="u"), by="build", annotations={1234567: "First"}) }}
        """
    )
    by_commit, by_attempt, short = figures(project)

    before, after = np.median(numbers[:6]), np.median(numbers[6:])
    changes = [entry["value"] for entry in project.trail() if entry["formula"]["op"] == "change"]
    assert sorted(changes) == pytest.approx([100 * (after / before - 1), 100])
    assert by_commit.drawing.count("data-trail") == 16
    assert [float(row[2]) for row in by_commit.csv[1:13]] == pytest.approx(np.array(numbers) / 1000)
    assert (by_commit.legend, by_commit.csv[1][0]) == (["=parse<b>", "old"], "'=parse<b>")
    assert "A new <i>allocator</i>" in by_commit.words
    assert "<i>" not in by_commit.markup
    assert "wall (benchmark=old) vanished at c04" in by_commit.foot

    assert [row[1] for row in by_attempt.csv[1:]] == ["10", "10", "", "20", "20"]
    assert "No value (failed) at day-3." in by_attempt.foot
    assert short.in_order(["0012345", "1234567"]) == ["1234567", "0012345"]
    assert [row[1] for row in short.csv[1:]] == ["5", "3"]
    assert "too few points" in short.foot
    project.cli("verify", "site")


def test_a_long_history_keeps_its_outlier_and_its_step(project):
    numbers = noisy([100] * 300 + [130] * 150)
    numbers[77] = 190
    write_series(project, parse=numbers)
    project.build('{{ history("s", "wall", by="commit") }}')
    [figure] = figures(project)
    assert "of 450 points" in figure.foot
    assert len(figure.rows) < 250
    assert {"c77", "c300"} <= {row[0] for row in figure.rows}
    assert list(map(float, figure.column("Wall [ms]"))) == numbers


def test_mistakes_stop_the_build_at_their_line(project):
    write_series(project, **{f"b{index}": [1, 1] for index in range(9)})
    pages = {
        'history("s")': "Narrow it with benchmark=",
        'history("s", benchmark="b1", annotations={"c1": "x"})': 'Did you mean "c01"?',
        'history("s", benchmark="b1", annotations=["c01"])': "annotations= takes points",
        'history("s", benchmark="b1", annotations={"c01": "now 12 ms"})': '"12 ms" is typed by hand',
    }
    for index, call in enumerate(pages):
        project.write(f"docs/page{index}.md", f"# Page\n\n{{{{ {call} }}}}\n")
    errors = project.build("# History", exit_code=1).stderr
    for index, message in enumerate(pages.values()):
        assert message in errors.partition(f"docs/page{index}.md:3")[2]
