"""The bands of the project's two published points, by NumPy, with none of the package's solvers.

It works forward from a core temperature on dense grids, where the package bisects, and it finds the fan curve as
the root at which both points ask for the same resistance, where the package minimises a variance.
"""

from functools import cache

import numpy as np

from benchtrail.airflow.reingestion import SHARES

DUTY, POWER = np.array([30, 62.5]), np.array([180, 145])
HOST_W, CARD_FLOW, ONSET_DUTY, SLOWDOWN = 220, 14, 40, 83


def _intake_and_speed(core, duty, power, inlet, slope, reference, flow):
    speed = np.clip(1 + slope * (core - reference), 0.3, 1.2)
    share = np.interp(speed * ONSET_DUTY / duty, *np.transpose(SHARES))
    upstream = inlet + HOST_W / (flow * duty / 100)
    return upstream + power / (CARD_FLOW * speed) * share / (1 - share), speed


def _fit(inlets, cores, exhaust):
    flow = (HOST_W + POWER[0]) / (exhaust - inlets[0]) * 100 / DUTY[0]
    slopes = np.linspace(0, 0.06, 3001)
    intake, speed = _intake_and_speed(cores, DUTY, POWER, inlets, slopes[:, None], cores.max(), flow)
    first, second = ((cores - intake) / POWER * speed**0.6).T
    return first[0], np.interp(0, first - second, slopes), cores.max(), flow


@cache
def _fits():
    inlets, cores, exhaust = np.array([23.0, 23]), np.array([80.0, 73]), 31
    fits = [_fit(inlets, cores, exhaust)]
    for error in (-1, 1):
        fits.append(_fit(inlets, cores, exhaust + error))
        for which in np.array([[1, 0], [0, 1], [1, 1]]):
            fits.append(_fit(inlets + error * which, cores, exhaust))
            fits.append(_fit(inlets, cores + error * which, exhaust))
    return fits


def _excess(fit, core, duty, power, inlet):
    """How far a core lies above the temperature that this power would give it."""
    resistance, *rest = fit
    intake, speed = _intake_and_speed(core, duty, power, inlet, *rest)
    return core - intake - power * resistance * speed**-0.6


def core_band(duty, power, inlet):
    cores = np.arange(20, 160, 0.02)
    settled = [np.interp(0, _excess(fit, cores, duty, power, inlet), cores) for fit in _fits()]
    return min(settled), max(settled)


def least_safe_duty_band(power, inlet, spike):
    """An end is None where no duty is enough."""
    duties = np.arange(5, 101)
    least = []
    for fit in _fits():
        safe = duties[_excess(fit, SLOWDOWN - spike - 0.05, duties, power, inlet) > 0]
        least.append(safe.min() if safe.size else np.inf)
    return tuple(int(end) if end <= 100 else None for end in (min(least), max(least)))
