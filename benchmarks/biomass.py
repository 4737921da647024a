"""The intervals' coverage on real plants, and the age model's bias on simulated harvests.

python benchmarks/biomass.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, row

import phenoscale

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import harvests


def main(folder):
    for name in harvests.REAL:
        for weight in ("fresh_weight_g", "dry_weight_g"):
            overall, *groups = harvests.coverage(DATA, name, weight, folder)
            row(name, weight, f"{overall:.1%}", *(f"{min(g):.1%} to {max(g):.1%}" for g in groups))
    biases = {"linear": [], "age": []}
    for seed in range(20):
        fit = phenoscale.fit_biomass(harvests.write(folder / "h.csv", harvests.simulated(seed)))
        for own in fit.tables["bias"].to_pylist():
            if own["by"] == "treatment" and own["model"] in biases:
                biases[own["model"]].append(abs(own["bias_loo"]))
    row(*(f"{model}: {1000 * np.mean(own):.1f} mg" for model, own in biases.items()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
