{{- if not .Values.inputs }}{{ fail "Set inputs." }}{{ end }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}
spec:
  schedule: {{ quote .Values.schedule }}
  timeZone: {{ quote .Values.timeZone }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ mul .Values.deadlineHours 3600 }}
      # Enough retries to outlast the lease of a driver that was killed.
      backoffLimit: 10
      podFailurePolicy:
        rules:
          # Wrong settings and failed images stay so, however often the run is repeated.
          - action: FailJob
            onExitCodes: {operator: In, values: [2, 3]}
      template:
        metadata:
          labels:
            {{- include "phenoscale.label" . | nindent 12 }}
        spec:
          restartPolicy: Never
          {{- include "phenoscale.pod" . | nindent 10 }}
          volumes: {{ toJson .Values.volumes }}
          containers:
            - name: driver
              {{- include "phenoscale.container" . | nindent 14 }}
              {{- include "phenoscale.storage" . | nindent 14 }}
              {{- include "phenoscale.resources" .Values.driver.resources | nindent 14 }}
              command: [phenoscale, run]
              args:
                {{- range concat (list .Values.recipe) .Values.inputs .Values.arguments }}
                - {{ quote . }}
                {{- end }}
                - {{ printf "--out=%s" (required "Set out." .Values.out) | quote }}
                - --scheduler=tcp://{{ .Release.Name }}-scheduler:8786
                - --workers={{ mul .Values.workers.replicas .Values.workers.processes }}
                - --device={{ if int .Values.workers.gpus }}cuda{{ else }}cpu{{ end }}
                - --log=-
