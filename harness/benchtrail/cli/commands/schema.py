from __future__ import annotations

import json

import click


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of study files, for editors.

    \b
    Save it, and begin a study file with a line that points to it:
      benchtrail schema > study.schema.json
      # yaml-language-server: $schema=../../study.schema.json
    """
    from benchtrail.collect.study.file.spec import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
