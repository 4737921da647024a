"""Preloaded by local workers. Ctrl-C reaches them too, but is for the driver to act on."""

import signal


def dask_setup(worker: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
