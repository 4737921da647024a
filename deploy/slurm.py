"""Run on Slurm through dask-jobqueue. The images and the store must be on shared storage.

python deploy/slurm.py IMAGES STORE
"""

import sys

from dask.distributed import Client
from dask_jobqueue import SLURMCluster

import phenoscale

JOBS = 4
JOB = {
    "cores": 8,
    "processes": 8,
    "memory": "24 GB",
    "walltime": "08:00:00",
    "job_extra_directives": ["--gpus=1"],
    "security": True,  # other users of the machines can reach the scheduler's port
}

if __name__ == "__main__":
    images, store = sys.argv[1:]
    with (
        SLURMCluster(n_workers=JOBS * JOB["processes"], **JOB) as cluster,
        Client(cluster) as client,
    ):
        results = phenoscale.run(
            "rosette", images, out=store, client=client, device="cuda", worker_timeout=8 * 3600
        )
    print(results.summary.counts)
    sys.exit(3 if results.summary.failed else 0)
