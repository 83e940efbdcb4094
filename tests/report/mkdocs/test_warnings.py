import subprocess
import sys

import pytest

from support import rules

PAGE = "{% for _ in 'ab' %}It is sub-100ms, and twice as fast. {% endfor %}"


def assert_warned_once(said):
    assert said.count('Warning: docs/index.md:1: "sub-100ms"') == 1, said
    assert said.count('Warning: docs/index.md:1: "twice as fast"') == 1, said
    assert said.count("add rules: 2") == 1, said


def test_a_build_warns_once_even_when_nothing_had_changed(project):
    assert_warned_once(rules.build(project, PAGE, 1))
    again = project.build().stderr
    assert "Nothing had changed" in again
    assert_warned_once(again)


@pytest.mark.parametrize("mistake", ["{{ typo }}", "[a link](nowhere.md)"])
def test_a_build_that_fails_for_another_reason_warns_too(project, mistake):
    assert_warned_once(rules.build(project, f"{PAGE}\n\n{mistake}", 1, exit_code=1))


@pytest.mark.parametrize(("more", "exit_code"), [("", 0), ("[a link](nowhere.md)", 1)])
def test_warnings_do_not_fail_a_strict_build_by_mkdocs(project, more, exit_code):
    rules.build(project, "Text.", 1)
    project.write("docs/index.md", PAGE + more)
    command = [sys.executable, "-m", "mkdocs", "build", "--strict"]
    result = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    assert result.returncode == exit_code, result.stderr
    assert_warned_once(result.stderr)


@pytest.mark.parametrize(
    ("value", "exit_code", "words"),
    [
        ('"2"', 1, "is typed by hand"),
        ("1", 0, "Warning"),
        ("3", 2, "Upgrade benchtrail"),
        ("two", 2, "Write rules: 2"),
        ("true", 2, "Write rules: 2"),
    ],
)
def test_a_value_of_rules_has_its_obvious_meaning_or_is_refused(project, value, exit_code, words):
    project.build("Text.")
    settings = project.folder / "mkdocs.yml"
    settings.write_text(settings.read_text().replace("rules: 2", f"rules: {value}"))
    assert words in project.build("It is sub-100ms.", exit_code).stderr
