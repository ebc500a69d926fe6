{{- if .Values.cluster.create }}
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: {{ .Values.cluster.name | quote }}
  labels:
    app.kubernetes.io/name: shuffleboard
spec: {{- toYaml .Values.cluster.spec | nindent 2 }}
{{- end }}
