"""Builds a page on either side of the plugin's `rules` key, and holds the outcome against what is promised."""

import re

from benchtrail.report.draft.starter import ensure_site


def build(project, page, rules, exit_code=0):
    """Under `rules: 2`, or for 1 without the key. Gives what the command printed."""
    ensure_site(project.folder)
    settings = project.folder / "mkdocs.yml"
    line = "rules: 2" if rules == 2 else "data_dir: data"
    settings.write_text(re.sub("rules: 2|data_dir: data", line, settings.read_text(), count=1))
    return project.build(page, exit_code).stderr


def assert_doubted(project, page, *words):
    """An error under `rules: 2`, and a warning without the key. Both messages have these words."""
    error = build(project, page, 2, exit_code=1)
    warning = build(project, page, 1)
    assert "Warning" in warning, warning
    for word in words:
        assert word in error, error
        assert word in warning, warning


def assert_refused(project, page, *words, exit_code=1):
    for rules in (1, 2):
        error = build(project, page, rules, exit_code)
        for word in words:
            assert word in error, error


def assert_sound(project, page):
    """Builds without a warning on both sides, and verifies. Gives the texts of the page's values."""
    texts = []
    for rules in (1, 2):
        said = build(project, page, rules)
        assert "Warning" not in said, said
        texts.append([entry["text"] for entry in project.trail()])
    assert texts[0] == texts[1]
    project.cli("verify", "site")
    return texts[1]
