apiVersion: v2
name: phenoscale
description: A nightly phenoscale run on a Dask operator cluster with GPU workers
version: 0.1.0
kubeVersion: ">=1.31.0-0"
