# Required: an image built from deploy/Dockerfile, with a fixed tag or a digest.
image: ""
imagePullSecrets: []

recipe: rosette
# Required: URLs, or paths on `volumes`.
inputs: []
out: ""
# More arguments for `phenoscale run`, as in [--grid, 4x5, --no-pixels].
arguments: []

schedule: "0 20 * * *"
timeZone: Etc/UTC
# A run that takes longer is stopped. The next one carries on from what was committed.
deadlineHours: 20

# The name of an existing Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. The scheduler
# does not get it.
secret: ""
# For settings that are not secret, such as AWS_ENDPOINT_URL.
env: {}
serviceAccountName: default
# Mounted in the driver and in every worker.
volumes: []
volumeMounts: []

driver:
  resources: {cpu: "1", memory: 2Gi}
scheduler:
  resources: {cpu: "1", memory: 2Gi}
workers:
  replicas: 2
  # Worker processes in each pod. Each gets a core, and all share the pod's GPUs.
  processes: 8
  memoryGiPerProcess: 3
  # 0 runs on CPUs.
  gpus: 1
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

# Whoever reaches a scheduler can run code on its workers. Only this release's pods and the
# operator's may.
operatorNamespace: dask-operator
