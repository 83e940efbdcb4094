"""The share of its exhaust that the card breathes again, as traced through the section.

Written by scripts/trace_reingestion.py, so that the thermal model needs no solver. A test traces it anew.
"""

ONSET_RATIO = 1.13
"""The card's flow over the crossflow at which exhaust first returns."""

SHARES = (
    (1.00, 0.000),
    (1.05, 0.005),
    (1.10, 0.013),
    (1.15, 0.021),
    (1.20, 0.030),
    (1.30, 0.057),
    (1.40, 0.089),
    (1.50, 0.116),
    (1.60, 0.140),
    (1.80, 0.180),
    (2.00, 0.212),
    (2.25, 0.244),
    (2.50, 0.270),
    (3.00, 0.308),
    (3.50, 0.336),
    (4.00, 0.356),
    (5.00, 0.385),
    (6.00, 0.404),
    (8.00, 0.428),
    (12.00, 0.452),
)
"""Pairs of strain, which is that ratio in multiples of the onset's, and share."""
