"""The commands that relate projected area to weight."""

from typing import Annotated

import typer
from typer import Argument, Option

from phenoscale.schema.errors import UsageError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Shoot weight from images.")

Area = Annotated[str | None, Option(metavar="COL", help="The projected area.")]
Age = Annotated[str | None, Option(metavar="COL", help="The plant's age.")]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="For 03/04/2026.")]


@app.command()
def fit(
    table: Annotated[str, Argument(metavar="TABLE", help="The harvest: a row for each weight.")],
    out: Annotated[str, Option(metavar="DIR", help="For the model, its tables and its plots.")],
    store: Annotated[str | None, Option(metavar="URL", help="Take the areas from a store.")] = None,
    weight: Annotated[str | None, Option(metavar="COL", help="By default, the dry weight.")] = None,
    area: Area = None,
    age: Age = None,
    plant: Annotated[str | None, Option(metavar="COL", help="Its rows share a fold.")] = None,
    treatment: Annotated[str | None, Option(metavar="COL", help="For the bias.")] = None,
    genotype: Annotated[str | None, Option(metavar="COL", help="Likewise.")] = None,
    trait: Annotated[
        list[str] | None, Option(metavar="COL", help="A further trait to try; may be repeated.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COL=VALUE", help="Keep only these rows; may be repeated.")
    ] = None,
    seed: Annotated[int, Option(help="For the folds.")] = 0,
    date_order: DateOrder = None,
) -> None:
    """Fit the models to a harvest, and recommend one."""
    from phenoscale.workflows.biomass import fit_biomass

    if bad := [text for text in where or () if "=" not in text]:
        raise UsageError(f"--where {bad[0]}: expected COL=VALUE.")
    result = fit_biomass(
        table, out=out, store=store, weight=weight, area=area, age=age, plant=plant,
        treatment=treatment, genotype=genotype, traits=trait, seed=seed, date_order=date_order,
        where=dict(text.split("=", 1) for text in where or ()),
    )  # fmt: skip
    for notice in result.notices:
        typer.echo(notice, err=True)
    rows = result.tables["models"].to_pylist()
    typer.echo(f"{rows[0]['n']:,} rows.\n{'Model':11}{'RMSE, 5-fold':>13}{'left out':>11}  Formula")
    for row in rows:
        typer.echo(
            f"{row['model']:11}{row['rmse_5fold']:13.4g}{row['rmse_loo']:11.4g}  {row['formula']}"
        )
    for name, why in result.model.refused.items():
        typer.echo(f"No {name} model: {why}")
    typer.echo(
        f"Recommended: {result.model.recommended}. The model, tables and plots are in {out}."
    )


@app.command()
def predict(
    source: Annotated[str, Argument(metavar="URL|TABLE", help="A store of shoots, or a table.")],
    model: Annotated[str, Option(metavar="DIR", help="What `biomass fit` wrote.")],
    to: Annotated[str, Option(metavar="FILE", help="A .csv or .parquet file.")],
    use: Annotated[str | None, Option(metavar="NAME", help="Not the recommended model.")] = None,
    area: Area = None,
    age: Age = None,
    date_order: DateOrder = None,
) -> None:
    """Add a weight, with its 95% prediction interval, to every visit."""
    from phenoscale.workflows.biomass_model import predict_biomass

    rows = predict_biomass(
        source, model=model, to=to, use=use, area=area, age=age, date_order=date_order
    )
    flagged = (rows[name].to_pylist().count(True) for name in ("extrapolated", "negative"))
    typer.echo(
        "Wrote {:,} rows to {}: {:,} extrapolated, {:,} negative, {:,} not predicted.".format(
            len(rows), to, *flagged, rows["negative"].null_count
        )
    )
