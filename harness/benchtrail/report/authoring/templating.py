"""The package's own HTML templates, in which everything is escaped."""

from __future__ import annotations

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from benchtrail.analysis.records.provenance import origin_word
from benchtrail.report.files.compiled_templates import CompiledTemplates

_ENVIRONMENT = Environment(
    loader=PackageLoader("benchtrail.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    bytecode_cache=CompiledTemplates(),
)
_ENVIRONMENT.filters["origin_word"] = origin_word


def render(template: str, /, **variables: object) -> Markup:
    return Markup(_ENVIRONMENT.get_template(template).render(variables))
