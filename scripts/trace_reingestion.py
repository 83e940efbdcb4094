"""Rewrites airflow/reingestion.py from the flow through the section. Run it after changing the scene."""

from pathlib import Path

import numpy as np

from benchtrail.airflow import flow, scene, tracer

STRAINS = [0.8, 0.9, 1, 1.05, 1.1, 1.2, 1.3, 1.4, 1.6, 1.8, 2, 2.25, 2.5, 3, 3.5, 4, 5, 6, 8, 12]
HEADER = '''"""The share of its exhaust that the card breathes again, as traced through the section.

Written by scripts/trace_reingestion.py, so that the thermal model needs no solver. A test traces it anew.
"""

ONSET_RATIO = {onset}
"""The card's flow over the crossflow at which half a percent of the exhaust returns."""

SHARES = (
{rows})
"""Pairs of strain, which is that ratio in multiples of the onset's, and share."""
'''

section = flow.solve(scene.SECTION)
ratios = np.arange(0.5, 2, 0.01)
onset = round(float(ratios[np.argmax(tracer.reingested(section, ratios) > 0.005) - 1]), 2)
shares = tracer.reingested(section, onset * np.array(STRAINS), 8000)
rows = "".join(f"    ({strain:.2f}, {share:.3f}),\n" for strain, share in zip(STRAINS, shares, strict=True))
Path(flow.__file__).with_name("reingestion.py").write_text(HEADER.format(onset=onset, rows=rows))
