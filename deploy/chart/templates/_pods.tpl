{{- define "phenoscale.label" -}}
phenoscale/release: {{ .Release.Name | quote }}
{{- end }}

{{- define "phenoscale.pod" -}}
serviceAccountName: {{ .Values.serviceAccountName | quote }}
automountServiceAccountToken: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "phenoscale.container" -}}
image: {{ required "Set image." .Values.image | quote }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{/* What a container needs to read the images and write the store. */}}
{{- define "phenoscale.storage" -}}
volumeMounts: {{ toJson .Values.volumeMounts }}
{{- with .Values.secret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
env:
  - {name: OMP_NUM_THREADS, value: "1"}
  - {name: OPENCV_FOR_THREADS_NUM, value: "1"}
{{- range $name, $value := .Values.env }}
{{- if regexMatch "^AWS_(SECRET_ACCESS_KEY|SESSION_TOKEN)$" $name }}
{{- fail (printf "Put %s in a Secret, and set secret to its name." $name) }}
{{- end }}
  - {name: {{ quote $name }}, value: {{ quote $value }}}
{{- end }}
{{- end }}

{{- define "phenoscale.resources" -}}
resources: {requests: {{ toJson . }}, limits: {{ toJson . }}}
{{- end }}
