{{/* One operator serves a Kubernetes cluster, so its objects have one fixed name, which the operator relies on. */}}
{{- define "shuffleboard.clusterMetadata" -}}
name: shuffleboard
labels:
  app.kubernetes.io/name: shuffleboard
{{- end }}

{{- define "shuffleboard.metadata" -}}
{{ include "shuffleboard.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "shuffleboard.operatorLabels" -}}
app.kubernetes.io/name: shuffleboard
app.kubernetes.io/component: operator
{{- end }}

{{- define "shuffleboard.image" -}}
{{- if regexMatch ":[^/]*$" .Values.image.repository }}
{{- fail "image.repository ends in a tag: move that to image.tag" }}
{{- end }}
{{- /* A number in a values file is a float, which would print as 2.0270102e+07. */}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion }}
{{- printf "%s:%v" .Values.image.repository (kindIs "string" $tag | ternary $tag (int64 $tag)) | quote }}
{{- end }}

{{/* What the pods of the operator and of the hooks have in common. */}}
{{- define "shuffleboard.pod" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.operator.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.operator.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "shuffleboard.container" -}}
image: {{ include "shuffleboard.image" . }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources: {{- toYaml .Values.operator.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}
