"""Plan, schedule, recover and reduce, on Dask distributed. It knows no plant."""
