{{- $workers := .Values.workers }}
{{- $limits := dict "cpu" (toString $workers.processes) "memory" (printf "%dGi" (mul $workers.processes $workers.memoryGiPerProcess)) }}
{{- if int $workers.gpus }}
{{- $_ := set $limits "nvidia.com/gpu" (toString $workers.gpus) }}
{{- end }}
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: {{ .Release.Name }}
spec:
  scheduler:
    metadata:
      labels:
        {{- include "phenoscale.label" . | nindent 8 }}
    spec:
      {{- include "phenoscale.pod" . | nindent 6 }}
      containers:
        - name: scheduler
          {{- include "phenoscale.container" . | nindent 10 }}
          {{- include "phenoscale.resources" .Values.scheduler.resources | nindent 10 }}
          command: [dask, scheduler]
          env:
            # The driver decides what to try again after a worker dies.
            - {name: DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES, value: "0"}
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {path: /health, port: http-dashboard}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: {{ .Release.Name }}
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
  worker:
    replicas: {{ $workers.replicas }}
    metadata:
      labels:
        {{- include "phenoscale.label" . | nindent 8 }}
    spec:
      {{- include "phenoscale.pod" . | nindent 6 }}
      nodeSelector: {{ toJson $workers.nodeSelector }}
      tolerations: {{ toJson $workers.tolerations }}
      volumes: {{ toJson .Values.volumes }}
      containers:
        - name: worker
          {{- include "phenoscale.container" . | nindent 10 }}
          {{- include "phenoscale.storage" . | nindent 10 }}
          {{- include "phenoscale.resources" $limits | nindent 10 }}
            {{- /* The operator sets DASK_SCHEDULER_ADDRESS and DASK_WORKER_NAME. Dask's own memory limit would pause a worker for ever. */}}
          command: [dask, worker]
          args:
            - --name=$(DASK_WORKER_NAME)
            - --nworkers={{ $workers.processes }}
            - --nthreads=1
            - --memory-limit=0
            - --no-dashboard
