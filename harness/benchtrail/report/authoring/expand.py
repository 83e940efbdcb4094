"""Runs a page's Jinja. A failing expression is noted with its line, and the rest of the page goes on."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, wraps
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from jinja2 import (
    Environment,
    FileSystemLoader,
    StrictUndefined,
    TemplateSyntaxError,
    Undefined,
    pass_context,
    pass_environment,
)
from jinja2.filters import FILTERS
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup, escape

from benchtrail import doubts
from benchtrail.analysis.values import slips
from benchtrail.analysis.values.operations import choices
from benchtrail.analysis.values.value import Value, as_value
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed, Problems, UserError, suggest
from benchtrail.report.authoring import sentences, stated_units
from benchtrail.report.authoring.page import COMMENT_END, COMMENT_START, MarkdownFile, Page
from benchtrail.report.authoring.placeholders import Fragment, PrintedValue, TypedText
from benchtrail.report.authoring.run_attributes import attribute_of
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text

JINJA_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{##.*?##\}", re.DOTALL)
_ASSIGNED_NAME = re.compile(r"\b(?:set|for)\s+(\w+)")
_MACHINE = re.compile(r"""\.machine\b|["']machine["']|\bmachine\s*=""")
_MIXING_FILTERS = ("first", "last", "map", "max", "min", "sort", "sum")
_HARMLESS = re.compile(r"[A-Za-z ,./-]*")


class _Failed:
    """The result of an expression that has been reported. It absorbs whatever is done to it, silently."""

    def _absorb(self, *args: object, **kwargs: object) -> Any:
        return self

    __abs__ = __round__ = __call__ = __add__ = __radd__ = __lt__ = __le__ = __gt__ = __ge__ = _absorb

    def __bool__(self) -> bool:
        return False

    def __len__(self) -> int:
        return 0

    def __iter__(self) -> Iterator[object]:
        return iter(())

    def __reversed__(self) -> Iterator[object]:
        return iter(())

    def __str__(self) -> str:
        return ""


_FAILED = _Failed()


class _Includes(FileSystemLoader):
    """Tells the page of each file that it includes, so that the number check can name its lines."""

    def __init__(self, page: Page, folder: Path) -> None:
        super().__init__(folder)
        self._page = page
        self._folder = folder
        self.loaded: dict[str, str] = {}
        """The names of the templates, by their file."""

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        text, file, is_current = super().get_source(environment, template)
        self.loaded[file] = template
        self._page.included.append(MarkdownFile(f"{self._folder.name}/{template}", text))
        return text, file, is_current


class _Environment(SandboxedEnvironment):
    # The sandbox is used for its hooks: every call, attribute and operator passes through a method.
    intercepted_binops = frozenset({"+", "-", "*", "/", "//", "%", "**"})
    intercepted_unops = frozenset({"-", "+"})

    def __init__(self, page: Page, includes: Path) -> None:
        super().__init__(
            loader=_Includes(page, includes),
            undefined=StrictUndefined,
            autoescape=True,
            optimized=False,
            finalize=self._print,
            keep_trailing_newline=True,
            comment_start_string=COMMENT_START,
            comment_end_string=COMMENT_END,
        )
        self.page = page
        self.includes = includes
        self.known_names: list[str] = []
        """What to suggest for a name that is not defined."""

    def call(self, context: Context, obj: Any, /, *args: Any, **kwargs: Any) -> Any:
        step = partial(super().call, context, obj, *args, **kwargs)
        return self._guard(step, obj, *args, *kwargs.values())

    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Value) and attribute in ("value", "number"):
            # It would give None, which an `if` takes for zero.
            slips.check_condition(obj.gap)
        if isinstance(obj, Run) and not attribute.startswith("_"):
            return self._guard(partial(attribute_of, obj, attribute))
        if isinstance(obj, Value) and not attribute.startswith("_"):
            return self._guard(partial(getattr, obj, attribute))
        return self._guard(partial(super().getattr, obj, attribute), obj)

    def getitem(self, obj: Any, argument: Any) -> Any:
        return self._guard(partial(super().getitem, obj, argument), obj, argument)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return self._guard(partial(super().call_binop, context, operator, left, right), left, right)

    def call_unop(self, context: Context, operator: str, arg: Any) -> Any:
        return self._guard(partial(super().call_unop, context, operator, arg), arg)

    def place(self, name: str | None, line: int) -> str:
        if name is None:
            return self.page.source.at(line)
        return f"{self.includes.name}/{name}:{line}"

    def where(self) -> str:
        """Jinja has no hook that tells which line is running, so this looks for its frame on the stack."""
        frame: FrameType | None = sys._getframe()
        while frame:
            if template := frame.f_globals.get("__jinja_template__"):
                return self.place(template.name, template.get_corresponding_lineno(frame.f_lineno))
            frame = frame.f_back
        return self.page.source.name

    def place_of(self, error: Exception) -> str:
        """Jinja rewrites a traceback so that template frames carry the template's own file and line."""
        assert isinstance(self.loader, _Includes)
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if frame.filename == "<template>" or frame.filename in self.loader.loaded:
                return self.place(self.loader.loaded.get(frame.filename), frame.lineno or 1)
        return self.page.source.name

    def report(self, error: Exception, where: str) -> None:
        output = self.page.context.output
        if not isinstance(error, UserError):
            message = str(error).rstrip(".") or type(error).__name__
            output.report(CheckFailed(f"{message}.", "Correct this expression.", where))
        elif error.where or isinstance(error, Problems):
            # A fault in the data, which has a place of its own.
            output.report(error)
        else:
            output.report(CheckFailed(error.what, error.remedy, where))

    def hear(self, doubt: Doubt) -> None:
        self.page.context.output.report(doubt.at(doubt.where or self.where()))

    def _guard(self, step: Callable[[], Any], *operands: Any) -> Any:
        """The result of `step`, or `_FAILED` if it or one of its operands failed."""
        try:
            flat = list(_flatten(operands))
            for operand in flat:
                if isinstance(operand, Undefined):
                    raise self._undefined(operand)
            if any(operand is _FAILED for operand in flat):
                return _FAILED
            return step()
        except Exception as error:
            self.report(error, self.where())
            return _FAILED

    def _undefined(self, undefined: Undefined) -> CheckFailed:
        name = str(undefined._undefined_name)
        owner = undefined._undefined_obj
        if undefined._undefined_hint:
            return CheckFailed(_sentence(undefined._undefined_hint), "Correct this expression.")
        if isinstance(owner, Selection):
            return CheckFailed(
                f'A selection of runs has no "{name}".', "Take one run with run(…) or .one(…)."
            )
        if name in self.known_names and not isinstance(owner, Mapping):
            remedy = "Set it above this line, and outside any loop or block."
            return CheckFailed(f'"{name}" is not defined here.', remedy)
        known = map(str, owner) if isinstance(owner, Mapping) else self.known_names
        return CheckFailed(f'"{name}" is not defined.', suggest(name, known))

    @pass_context
    def _print(self, context: Context, result: Any) -> Markup:
        printed = self._guard(partial(self._placeholder, result), result)
        return Markup() if printed is _FAILED else printed

    def _placeholder(self, result: Any) -> Markup:
        placeholders = self.page.context.placeholders
        if isinstance(result, Markup):
            return result
        if isinstance(result, Value):
            link = self.page.context.link(result)
            return placeholders.add(Fragment(link, result.text, printed=PrintedValue(result, self.where())))
        if result is None or isinstance(result, Run | Selection | list | dict) or callable(result):
            raise CheckFailed(
                f"This gives {result!r:.80}, which cannot be printed.",
                "Print a value such as run(…).ttft.p50, or pass runs to table(…).",
            )
        text = placeholders.plain(str(result))
        if isinstance(result, Text):
            return placeholders.add(Fragment(escape(text), text))
        if _HARMLESS.fullmatch(text):
            return Markup(text)
        return placeholders.add(Fragment(escape(text), text, typed=TypedText(text, self.where())))


def _picking(by: Literal["min", "max"]) -> Callable[..., Any]:
    """Jinja's filter of that name, but that a value which it picks remembers the others."""

    @pass_environment
    def pick(environment: Environment, items: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
        candidates = list(items)
        winner = FILTERS[by](environment, candidates, *args, **kwargs)
        are_numbers = all(isinstance(item, Value) or type(item) in (int, float) for item in candidates)
        if not isinstance(winner, Value) or not are_numbers or args or kwargs:
            return winner
        return choices.picked(winner, by, [as_value(item) for item in candidates])

    return pick


def _on_one_machine(jinja_filter: Callable[..., Any]) -> Callable[..., Any]:
    """For a filter that would take runs from a selection without a word of their machines."""

    @wraps(jinja_filter)
    def checked(*args: Any, **kwargs: Any) -> Any:
        for selection in args:
            if isinstance(selection, Selection):
                selection.check_machines([kwargs.get("attribute")])
        return jinja_filter(*args, **kwargs)

    return checked


def _sentence(message: str) -> str:
    return f"{message.rstrip('.')}."


def _flatten(items: Any) -> Iterator[Any]:
    for item in items:
        if isinstance(item, dict):
            yield from _flatten(item.values())
        elif isinstance(item, list | tuple):
            yield from _flatten(item)
        else:
            yield item


def expand(page: Page, includes: Path, variables: Mapping[str, Any], filters: Mapping[str, Any]) -> str:
    """Markdown with placeholders where the macros stood. The macros are among the `variables`."""
    markdown = page.source.text
    environment = _Environment(page, includes)
    environment.filters.update(min=_picking("min"), max=_picking("max"))
    environment.filters.update({name: _on_one_machine(environment.filters[name]) for name in _MIXING_FILTERS})
    environment.filters.update(filters)
    environment.globals.update(variables)
    environment.known_names = [*environment.globals, *_ASSIGNED_NAME.findall(markdown)]
    page.context.where = environment.where
    page.context.speaks_of_machines = any(_MACHINE.search(tag) for tag in JINJA_TAG.findall(markdown))
    try:
        with doubts.heard_by(environment.hear):
            expanded = environment.from_string(markdown).render()
            stated_units.check_markdown(expanded, page.context.placeholders)
            sentences.check(expanded, page.context.placeholders)
        return expanded
    except TemplateSyntaxError as error:
        remedy = (
            "Correct the Jinja here. To show {{ or {% as text, put it between {% raw %} and {% endraw %}."
        )
        what = _sentence(error.message or "This cannot be read")
        page.context.output.report(CheckFailed(what, remedy, environment.place(error.name, error.lineno)))
    except Exception as error:
        environment.report(error, environment.place_of(error))
    # The prose alone can still be checked for typed numbers.
    return JINJA_TAG.sub("", markdown)
