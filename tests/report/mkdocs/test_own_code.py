import socket

import pytest

from support import rules

DEFINES = "def define_env(env):\n"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize(
    ("code", "page", "expected"),
    [
        ("x = 1\ndef define_env(env:\n", "Text.", "main.py:2: this is not valid Python"),
        ("import json\njson.loads('')\n", "Text.", "main.py:2: JSONDecodeError"),
        ("import sys\nsys.exit('no')\n", "Text.", "main.py:2: SystemExit: no."),
        ("x = 1\n", "Text.", "main.py: this is loaded for the report's macros, and has no define_env"),
        (DEFINES + "    env.macros['a'] = missing\n", "Text.", "main.py:2: NameError"),
        (DEFINES + "    open('absent.csv')\n", "Text.", "main.py:2: FileNotFoundError"),
        ("def on_post_build(env):\n    {}['a']\n", "Text.", "main.py:2: KeyError: 'a'."),
        (
            DEFINES + "    @env.macro\n    def share():\n        return 1 / 0\n",
            "Text.\n{{ share() }}",
            "main.py:4: ZeroDivisionError: division by zero.\n  share() was called at docs/index.md:2.",
        ),
        (
            DEFINES + "    @env.filter\n    def loud(text):\n        return text.uper()\n",
            "Text.\n{{ 'a' | loud }}",
            "main.py:4: AttributeError",
        ),
    ],
)
def test_a_fault_in_main_py_is_named_by_its_line(project, code, page, expected):
    project.write("main.py", code)
    rules.assert_refused(project, page, expected)


def test_a_failed_import_is_doubted_since_the_file_may_be_no_part_of_the_report(project):
    project.write("main.py", "\n\nimport os\nimport not_installed\n" + DEFINES + "    pass\n")
    rules.assert_doubted(project, "Text.", "main.py:2: ModuleNotFoundError", "Install that module")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("def on_nav(:\n", "hook.py:1: this is not valid Python"),
        ("def on_page_markdown(markdown, **_):\n    return markdown + 1\n", "hook.py:2: TypeError"),
        ("def on_config(config):\n    config.absent\n", "hook.py:2: AttributeError"),
    ],
)
def test_a_fault_in_a_hook_is_named_by_its_line(project, code, expected):
    project.build("Text.")
    project.write("hook.py", code)
    settings = project.folder / "mkdocs.yml"
    settings.write_text("hooks: [hook.py]\n" + settings.read_text())
    assert project.build(exit_code=1).stderr.startswith(expected)


def test_serve_names_a_fault_at_its_start(project):
    project.build("Text.")
    project.write("main.py", "x = (\n")
    with project.start("serve", "--port", free_port()) as server:
        _, said = server.communicate()
    assert server.returncode == 1
    assert said.count("main.py:1: this is not valid Python") == 1
    assert "Traceback" not in said


def test_serve_warns_once_and_outlives_a_fault(project):
    project.write("main.py", DEFINES + "    pass\n")
    project.build("It is twice as fast.")

    def said_until(words):
        said = ""
        for line in server.stderr:
            said += line
            if words in line:
                return said
        raise AssertionError(said)

    with project.start("serve", "--port", free_port()) as server:
        try:
            assert said_until("Serving on").count("Warning: docs/index.md:1:") == 1
            project.write("main.py", DEFINES + "    missing\n")
            said = said_until("An error happened during the rebuild")
            assert "main.py:2: NameError" in said
            assert "Traceback" not in said
            project.write("main.py", DEFINES + "    pass\n")
            said_until("Reloading browsers")
        finally:
            server.terminate()


def test_a_function_that_is_never_called_is_mentioned(project):
    project.write("main.py", "def on_pre_page_macros(env):\n    pass\n")
    assert (
        "Warning: main.py:1: benchtrail does not call on_pre_page_macros()" in project.build("Text.").stderr
    )
