"""The release, which the driver and every worker of a run must share."""

__version__ = "0.1.0"
