"""Dask Gateway settings for phenoscale. docs/facility.md shows how to load them."""

c = get_config()  # noqa: F821

# Gateway's default commands name scripts that Dask no longer has.
c.ClusterConfig.scheduler_cmd = ["dask", "scheduler"]
c.ClusterConfig.worker_cmd = ["dask", "worker"]
c.ClusterConfig.idle_timeout = 1200  # ends a cluster whose driver was killed
c.ClusterConfig.environment = {
    "OMP_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # The driver decides what to try again after a worker dies.
    "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
    # Restart a worker that is short of memory, rather than pause it for ever.
    "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",
}

# On Kubernetes: a pod for each GPU, with four threads to feed it. The Secret has the AWS keys.
c.KubeClusterConfig.image = "phenoscale:cuda"
c.KubeClusterConfig.worker_cores = 4
c.KubeClusterConfig.worker_memory = "8 G"
c.KubeClusterConfig.worker_extra_container_config = {
    "resources": {"limits": {"nvidia.com/gpu": "1"}},
    "envFrom": [{"secretRef": {"name": "phenoscale-s3"}}],
}
c.KubeClusterConfig.worker_extra_pod_config = {
    "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}]
}
