"""The `phenoscale` command, and its exit status."""

import atexit
import gc
import signal
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from phenoscale.cli import biomass, modelling, running, stores
from phenoscale.schema.errors import PhenoscaleError, UsageError
from phenoscale.schema.version import __version__


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except PhenoscaleError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
        except KeyboardInterrupt:
            typer.echo(
                "Stopped. What was committed is kept; run the same command to go on.", err=True
            )
            raise typer.Exit(1) from None


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    epilog="Exit status: 0 done; 1 could not finish; 2 wrong usage or settings; "
    "3 finished, but some images failed.",
)
for command in (
    running.demo,
    running.run,
    running.correct,
    stores.status,
    stores.export,
    stores.overlays,
    stores.verify,
    stores.prune,
    modelling.train,
    modelling.evaluate,
):
    app.command()(command)
app.add_typer(biomass.app, name="biomass")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"phenoscale {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Plant image archives to masks and trait tables."""


def main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    atexit.register(gc.freeze)  # the last collection would take a third of a second
    app(prog_name="phenoscale")
