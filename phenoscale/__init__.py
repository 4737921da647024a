"""Plant image archives to Zarr arrays, masks and Parquet trait tables, on Dask."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phenoscale.schema.errors import PhenoscaleError, RunError, StoreError, UsageError
from phenoscale.schema.version import __version__

if TYPE_CHECKING:
    from phenoscale.store.results import Results
    from phenoscale.store.results import Results as open
    from phenoscale.workflows.biomass import fit_biomass
    from phenoscale.workflows.biomass_model import predict_biomass
    from phenoscale.workflows.correcting import correct
    from phenoscale.workflows.evaluating import evaluate
    from phenoscale.workflows.exporting import export
    from phenoscale.workflows.running import run
    from phenoscale.workflows.stores import overlays, prune, status, verify
    from phenoscale.workflows.training import train

__all__ = [
    "PhenoscaleError",
    "Results",
    "RunError",
    "StoreError",
    "UsageError",
    "__version__",
    "correct",
    "evaluate",
    "export",
    "fit_biomass",
    "open",
    "overlays",
    "predict_biomass",
    "prune",
    "run",
    "status",
    "train",
    "verify",
]

_HOMES = {
    "Results": "store.results",
    "run": "workflows.running",
    "export": "workflows.exporting",
    "correct": "workflows.correcting",
    "fit_biomass": "workflows.biomass",
    "predict_biomass": "workflows.biomass_model",
    "train": "workflows.training",
    "evaluate": "workflows.evaluating",
    **dict.fromkeys(("overlays", "prune", "status", "verify"), "workflows.stores"),
}


def __getattr__(name: str) -> Any:
    """Import Dask and torch only when a function that needs them is asked for."""
    name = "Results" if name == "open" else name
    if name not in _HOMES:
        raise AttributeError(f"module 'phenoscale' has no attribute {name!r}")
    return getattr(import_module(f"phenoscale.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
