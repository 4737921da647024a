"""The biomass models against R, their intervals on real plants, and what they refuse."""

import json

import numpy as np
import pytest
from harvests import REAL, coverage, read, simulated, write
from PIL import Image
from scipy import stats
from support import cli

import phenoscale
from phenoscale.stats.regression import folds, regress

MODELS = {"A": "linear", "B": "age", "side+top": "traits"}


def rows_of(fit, table, **wanted):
    return [r for r in fit.tables[table].to_pylist() if all(r[k] == v for k, v in wanted.items())]


@pytest.mark.parametrize("name", REAL)
def test_coefficients_and_errors_equal_rs(data, name):
    folder = data / "shoot" / name
    by_treatment = read(folder / "expected/lm_by_treatment.csv")
    for expected in read(folder / "expected/lm_models.csv"):
        where = {"flag": ""} if name == "brachypodium" else {}
        where |= {} if expected["subset"] == "all" else {"experiment": expected["subset"]}
        weight, model = expected["formula"].split()[0], MODELS[expected["model"]]
        traits = ["top_area_px"] if model == "traits" else []
        fit = phenoscale.fit_biomass(
            folder / "harvest.csv", weight=weight, where=where, traits=traits
        )
        (own,) = rows_of(fit, "models", model=model)
        for figure in ("n", "r2", "rmse_fit", "rmse_loo"):
            assert own[figure] == pytest.approx(float(expected[figure]), rel=1e-6)
        true = [float(expected[c]) for c in ("c0", "c1", "c2") if expected[c] != "NA"]
        estimates = [row["estimate"] for row in rows_of(fit, "coefficients", model=model)]
        np.testing.assert_allclose(estimates, true, rtol=1e-6)
        for group in by_treatment:
            if (group["subset"], group["formula"]) == (expected["subset"], expected["formula"]):
                (own,) = rows_of(fit, "bias", model=model, level=group["treatment"])
                for figure in ("n", "rmse_loo", "bias_loo"):
                    assert own[figure] == pytest.approx(float(group[figure]), rel=1e-6)


def test_errors_tests_and_the_curved_models_equal_scipys_and_numpys(tmp_path):
    rows = simulated(0)
    fit = phenoscale.fit_biomass(write(tmp_path / "h.csv", rows))
    area, weight = (np.array([row[name] for row in rows]) for name in ("area_mm2", "dry_weight_g"))
    for model, (x, y) in {"linear": (area, weight), "power": np.log([area, weight])}.items():
        line, (intercept, slope) = stats.linregress(x, y), rows_of(fit, "coefficients", model=model)
        own = [slope["estimate"], slope["se"], intercept["se"], slope["p"]]
        np.testing.assert_allclose(
            own, [line.slope, line.stderr, line.intercept_stderr, line.pvalue], rtol=1e-6
        )
    for degree, model in ((2, "quadratic"), (3, "cubic")):
        true, covariance = np.polyfit(area, weight, degree, cov=True)
        own = [(r["estimate"], r["se"]) for r in rows_of(fit, "coefficients", model=model)][::-1]
        np.testing.assert_allclose(
            own, np.column_stack([true, np.diag(covariance) ** 0.5]), rtol=1e-6
        )


def test_a_plants_rows_are_left_out_together():
    rng = np.random.default_rng(0)
    plants, design, y = rng.integers(0, 12, 60), rng.normal(size=(60, 3)), rng.normal(size=60)
    fold = folds(plants, 5, 1)
    assert all(len(set(fold[plants == plant])) == 1 for plant in range(12))
    assert (fold != folds(plants, 5, 2)).any()
    for groups in (plants, fold):
        residuals = regress(design, y).left_out(groups)
        for own in (groups == group for group in np.unique(groups)):
            refitted = np.linalg.lstsq(design[~own], y[~own])[0]
            np.testing.assert_allclose(residuals[own], y[own] - design[own] @ refitted)


def test_repeating_every_row_does_not_flatter_the_error(tmp_path):
    rows = simulated(0)[::16]
    once, thrice = (phenoscale.fit_biomass(write(tmp_path / "h.csv", rows * n)) for n in (1, 3))
    for name in ("rmse_loo", "rmse_5fold"):
        assert thrice.tables["models"][name].to_pylist() == pytest.approx(
            once.tables["models"][name].to_pylist()
        )


def test_the_age_model_cuts_the_treatment_bias_to_a_third(tmp_path):
    done = cli("biomass", "fit", write(tmp_path / "h.csv", simulated(1)), "--out", tmp_path / "m")
    assert "Recommended: age" in done.stdout
    bias = {(r["model"], r["level"]): float(r["bias_loo"]) for r in read(tmp_path / "m/bias.csv")}
    assert bias["linear", "control"] > 0.01 > -0.01 > bias["linear", "salt"]
    assert all(abs(bias["age", own]) < abs(bias["linear", own]) / 3 for own in ("control", "salt"))
    assert {("age", "15"), ("age", "A")} <= bias.keys()
    for plot in ("by_treatment", "by_genotype", "by_age", "specific_weight"):
        assert np.asarray(Image.open(tmp_path / f"m/{plot}.png")).std() > 10


@pytest.mark.parametrize("weight", ["fresh_weight_g", "dry_weight_g"])
@pytest.mark.parametrize("name", REAL)
def test_intervals_cover_real_plants_of_every_treatment_and_size(data, tmp_path, name, weight):
    overall, by_treatment, by_size = coverage(data, name, weight, tmp_path)
    assert 0.92 <= overall <= 0.98
    assert min(*by_treatment, *by_size) >= 0.9


def test_further_traits_are_kept_only_where_they_win(tmp_path):
    rng, rows = np.random.default_rng(0), simulated(2)
    noise = [row | {f"t{n}_mm": rng.normal() for n in range(25)} for row in rows[::4]]
    fit = phenoscale.fit_biomass(
        write(tmp_path / "h.csv", noise), traits=[f"t{n}_mm" for n in range(25)]
    )
    (own,), (age,) = (rows_of(fit, "models", model=name) for name in ("traits", "age"))
    assert own["rmse_loo"] < age["rmse_loo"]  # which is what choosing among many gives
    assert "nested" in fit.model.refused["traits"]
    for row in rows:
        row["compactness"] = rng.uniform(0.2, 0.6)
        row["dry_weight_g"] *= 0.4 + 1.5 * row["compactness"]
    fit = phenoscale.fit_biomass(write(tmp_path / "h.csv", rows))
    assert fit.model.recommended == "traits"
    assert ("area", "compactness") in fit.model.curves["traits"].terms


def test_predictions_convert_units_and_flag_what_is_doubtful(tmp_path):
    model = tmp_path / "m"
    phenoscale.fit_biomass(write(tmp_path / "h.csv", simulated(1)), out=model)
    (tmp_path / "a.csv").write_text(
        "plant,area_mm2,age\n007,150,35\nb,900,35\nc,0,20\nd,,20\ne,150,70\n"
    )
    (tmp_path / "b.csv").write_text("Plant ID;Projected area (cm²);Age (weeks)\n007;1,5;5\n")
    first, other = (
        phenoscale.predict_biomass(tmp_path / f"{n}.csv", model=model).to_pylist() for n in "ab"
    )
    assert first[0]["plant"] == "007"
    assert first[0]["predicted_dry_weight_g"] == pytest.approx(
        150 * (0.0003 + 0.000075 * 35), rel=0.05
    )
    for name in (
        "predicted_dry_weight_g",
        "predicted_dry_weight_low_g",
        "predicted_dry_weight_high_g",
    ):
        assert other[0][name] == pytest.approx(first[0][name])
    assert [row["extrapolated"] for row in first] == [False, True, True, None, True]
    assert first[3]["not_predicted"] == "its area is unknown."
    done = cli(
        "biomass",
        "predict",
        tmp_path / "a.csv",
        "--model",
        model,
        "--use",
        "linear",
        "--to",
        tmp_path / "p.csv",
    )
    assert "2 extrapolated, 1 negative, 1 not predicted" in done.stdout
    for text, problem in (
        ("area_px,age\n5,5\n", "cannot be converted"),
        ("area,age\n5,5\n", "cannot be converted"),
        ("area_mm2,x\n5,5\n", "needs age_days"),
    ):
        (tmp_path / "c.csv").write_text(text)
        with pytest.raises(phenoscale.UsageError, match=problem):
            phenoscale.predict_biomass(tmp_path / "c.csv", model=model)
    (model / "model.json").write_text(
        json.dumps(json.loads((model / "model.json").read_text()) | {"format": 2})
    )
    with pytest.raises(phenoscale.UsageError, match="newer release"):
        phenoscale.predict_biomass(tmp_path / "a.csv", model=model)


def test_one_age_few_plants_and_bad_cells_are_refused_with_the_reason(tmp_path):
    rows = [row for row in simulated(1) if row["age_days"] == 34]
    total = dict.fromkeys(rows[0], "") | {
        "plant": "Total",
        "area_mm2": 9000,
        "age_days": 34,
        "dry_weight_g": 24,
    }
    path = write(tmp_path / "h.csv", [*rows, rows[0] | {"dry_weight_g": "NA"}, total])
    fit = phenoscale.fit_biomass(path, out=tmp_path / "m")
    assert (fit.tables["models"]["n"][0].as_py(), fit.notices) == (
        64,
        ["Left out, with no dry_weight_g (1): line 66"],
    )
    with pytest.raises(phenoscale.UsageError, match="one age"):
        phenoscale.predict_biomass(path, model=tmp_path / "m", use="age")
    for own, problem in (
        (rows[:6], "6 usable plants"),
        ([*rows, rows[0] | {"area_mm2": "-3"}], "line 66: area_mm2 is '-3'"),
    ):
        with pytest.raises(phenoscale.UsageError, match=problem):
            phenoscale.fit_biomass(write(path, own))
