"""Random expressions, printed by a real build and held against Pint, which shares no code with ours."""

import random
import re
from dataclasses import dataclass
from html import unescape

import pint
import pytest

from support import rules

UNITS = [
    *("ns µs ms s min h d".split()),
    *("B kB MB GB KiB MiB GiB Gbit GB/s Mbit/s".split()),
    *("tok ktok Mtok tok/s tok/h ms/tok req/s Hz MHz".split()),
    *("W kW J kJ Wh kWh tok/J J/tok".split()),
    *("$ ¢ $/h $/Mtok €/h €/kWh % ×".split()),
]
FACTORS = [2, 7, 0.5]


@pytest.fixture(scope="module")
def registry():
    registry = pint.UnitRegistry()
    for definition in ("tok = [token]", "dollar = [dollar]", "euro = [euro]", "req = 1", "times = 1"):
        registry.define(definition)
    # Pint has bits as plain numbers, and would add a byte to a ratio.
    registry.define("stored_bit = [information]")
    registry.define("stored_byte = 8 * stored_bit")
    return registry


def in_pint(registry, number, unit):
    words = {"$": "dollar", "¢": "centidollar", "€": "euro", "%": "percent", "×": "times", "·": "*"}
    spelled = "".join(words.get(character, character) for character in unit)
    spelled = re.sub(r"bit\b", "stored_bit", spelled)
    spelled = re.sub(r"B\b", "stored_byte", spelled)
    return registry.Quantity(number, spelled)


@dataclass
class Expression:
    source: str
    quantity: pint.Quantity


class Generator:
    def __init__(self, registry, seed):
        self.registry = registry
        self.random = random.Random(seed)
        self.cells = {unit: round(self.random.uniform(1, 999), 2) for unit in UNITS}

    def table(self):
        header = ",".join(f"m{index} [{unit}]" for index, unit in enumerate(self.cells))
        return f"name,{header}\na,{','.join(map(str, self.cells.values()))}\n"

    def leaf(self, unit):
        return Expression(f"r.m{UNITS.index(unit)}", in_pint(self.registry, self.cells[unit], unit))

    def units_like(self, expression, *, alike=True):
        kind = expression.quantity.dimensionality
        return [unit for unit in UNITS if (self.leaf(unit).quantity.dimensionality == kind) == alike]

    def expression(self, depth):
        if depth == 0:
            return self.leaf(self.random.choice(UNITS))
        left = self.expression(depth - 1)
        step = self.random.choice(
            [self.times, self.over, self.scaled, self.plus, self.converted, self.change]
        )
        return step(left)

    def times(self, left):
        right = self.expression(self.random.randrange(2))
        return Expression(f"({left.source} * {right.source})", left.quantity * right.quantity)

    def over(self, left):
        right = self.expression(self.random.randrange(2))
        return Expression(f"({left.source} / {right.source})", left.quantity / right.quantity)

    def scaled(self, left):
        factor = self.random.choice(FACTORS)
        if self.random.random() < 0.5:
            return Expression(f"({factor} / {left.source})", factor / left.quantity)
        return Expression(f"({left.source} * {factor})", left.quantity * factor)

    def partner(self, left):
        """A value to add or compare. A percentage is added only to another, so plain numbers have none."""
        alike = self.units_like(left)
        if not alike or left.quantity.dimensionless:
            return None
        partner = self.leaf(self.random.choice(alike))
        # A difference of zero could not be divided by.
        return None if partner.source in left.source else partner

    def plus(self, left):
        if not (right := self.partner(left)):
            return left
        if self.random.random() < 0.5:
            return Expression(f"({left.source} - {right.source})", left.quantity - right.quantity)
        return Expression(f"({left.source} + {right.source})", left.quantity + right.quantity)

    def change(self, left):
        if not (right := self.partner(left)):
            return left
        share = (right.quantity - left.quantity) / abs(left.quantity)
        return Expression(f"change({left.source}, {right.source})", share)

    def converted(self, left):
        if not (alike := self.units_like(left)):
            return left
        return Expression(f'{left.source}.to("{self.random.choice(alike)}")', left.quantity)


def page_of(sources):
    lines = "\n".join(f"- {{{{ {source} }}}}" for source in sources)
    return f'# Units\n{{% set r = run("t") %}}\n{lines}\n'


@pytest.mark.parametrize("seed", range(3))
def test_every_printed_value_and_unit_is_what_pint_gives(project, registry, seed):
    generator = Generator(registry, seed)
    project.write("data/t/tables/t.csv", generator.table())
    expressions = [generator.expression(depth=1 + index % 4) for index in range(400)]
    rules.build(project, page_of(expression.source for expression in expressions), rules=2)
    project.cli("verify", "site")

    printed = re.findall(r'<li><a class="bt-value"[^>]*><data value="([^"]*)"[^>]*>([^<]*)<', project.html())
    assert len(printed) == len(expressions)
    for expression, (exact, text) in zip(expressions, printed, strict=True):
        digits, unit = re.fullmatch(r"([-+−\d,.]+) ?(.*)", unescape(text)).groups()
        shown = float(digits.replace(",", "").replace("−", "-"))
        expected = expression.quantity.to(in_pint(registry, 1, unit).units).magnitude
        assert float(exact) == pytest.approx(expected, rel=1e-6, abs=0), expression.source
        half_a_digit = 0.5 * 10 ** -len(digits.partition(".")[2])
        assert abs(shown - expected) <= half_a_digit + abs(expected) * 1e-6, expression.source


def test_what_pint_cannot_add_or_convert_stops_the_build(project, registry):
    generator = Generator(registry, seed=0)
    project.write("data/t/tables/t.csv", generator.table())
    sources = []
    for index in range(200):
        left = generator.expression(depth=index % 3)
        unit = generator.random.choice(generator.units_like(left, alike=False))
        right = generator.leaf(unit)
        is_inverse = (left.quantity * right.quantity).dimensionless
        if index % 2 or is_inverse:
            sources.append(f"{left.source} + {right.source}")
        else:
            sources.append(f'{left.source}.to("{unit}")')
    said = rules.build(project, page_of(sources), rules=1, exit_code=1)
    assert re.findall(r"index.md:(\d+): ", said) == [str(line) for line in range(3, 3 + len(sources))]
