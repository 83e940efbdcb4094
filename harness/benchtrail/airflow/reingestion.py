"""The share of its exhaust that the card breathes again, as traced through the section.

Written by scripts/trace_reingestion.py, so that the thermal model needs no solver. A test traces it anew.
"""

ONSET_RATIO = 1.23
"""The card's flow over the crossflow at which half a percent of the exhaust returns."""

SHARES = (
    (0.80, 0.000),
    (0.90, 0.001),
    (1.00, 0.005),
    (1.05, 0.011),
    (1.10, 0.022),
    (1.20, 0.060),
    (1.30, 0.093),
    (1.40, 0.122),
    (1.60, 0.170),
    (1.80, 0.206),
    (2.00, 0.236),
    (2.25, 0.265),
    (2.50, 0.289),
    (3.00, 0.324),
    (3.50, 0.349),
    (4.00, 0.368),
    (5.00, 0.394),
    (6.00, 0.412),
    (8.00, 0.434),
    (12.00, 0.456),
)
"""Pairs of strain, which is that ratio in multiples of the onset's, and share."""
