"""Real and simulated harvests, for the biomass tests and benchmark."""

import csv

import numpy as np

import phenoscale

TABLE_1 = {  # Golzarian et al. (2011): by age, the mean and spread of each treatment's grams
    15: ((0.03, 0.01), (0.02, 0.01)),
    26: ((0.17, 0.04), (0.14, 0.05)),
    34: ((0.47, 0.10), (0.28, 0.06)),
    40: ((0.98, 0.16), (0.51, 0.08)),
    43: ((1.17, 0.22), (0.66, 0.16)),
}
REAL = {
    "brachypodium": ("fresh_weight_g", "area_cm2"),
    "barley": ("dry_weight_g", "side_area_mm2"),
}


def read(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def simulated(seed):
    """320 plants. Their weight for their area rises with age, as in the paper's model."""
    rng, rows = np.random.default_rng(seed), []
    for age, both in TABLE_1.items():
        for treatment, (mean, spread) in zip(("control", "salt"), both, strict=True):
            for weight in rng.gamma((mean / spread) ** 2, spread**2 / mean, 32):
                area = weight / (0.0003 + 0.000075 * age) * np.exp(rng.normal(0, 0.07))
                rows.append(
                    {"plant": len(rows), "genotype": "AB"[len(rows) % 2], "treatment": treatment}
                    | {"age_days": age, "area_mm2": area, "dry_weight_g": weight}
                )
    return rows


def coverage(data, name, weight, folder, use=None):
    """How often the interval holds a plant that was kept back, over five folds: of all plants, in
    each treatment, and in each third by area."""
    rows = [r for r in read(data / f"shoot/{name}/harvest.csv") if r[weight] and not r.get("flag")]
    fold, held = np.random.default_rng(5).permutation(len(rows)) % 5, np.zeros(len(rows), bool)
    weights, areas = (
        np.array([row[column] for row in rows], float) for column in (weight, REAL[name][1])
    )
    for own in (fold == number for number in range(5)):
        train, test = (write(folder / f"{k}.csv", list(np.array(rows)[own == k])) for k in (0, 1))
        (folder / "m.json").write_text(
            phenoscale.fit_biomass(train, weight=weight).model.model_dump_json()
        )
        predicted = phenoscale.predict_biomass(test, model=folder / "m.json", use=use)
        low, high = (
            predicted[f"predicted_{weight[:-2]}_{end}_g"].to_numpy() for end in ("low", "high")
        )
        held[own] = (low <= weights[own]) & (weights[own] <= high)
    treatments = np.array([row["treatment"] for row in rows])
    by_treatment = [held[treatments == own].mean() for own in np.unique(treatments)]
    return (
        held.mean(),
        by_treatment,
        [part.mean() for part in np.array_split(held[np.argsort(areas)], 3)],
    )
