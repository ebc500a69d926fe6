{{- /*
kubectl would run every hook in the output of `helm template` at once, the one that deletes the clusters included.
A lookup finds something only when Helm itself talks to a cluster.
*/}}
{{- if lookup "v1" "Namespace" "" "kube-system" }}
{{- $helm3 := semverCompare "<4.0.0-0" .Capabilities.HelmVersion.Version }}

{{- /* No Helm upgrades crds/, and Helm 3 also installs over the CRD of an earlier release without updating it. */}}
{{- include "shuffleboard.hook" (dict "root" . "name" "apply-crd"
  "events" ($helm3 | ternary "pre-install,pre-upgrade" "pre-upgrade")
  "args" (list "/hook/file") "file" (.Files.Get "crds/shuffleboard.dev_shuffleclusters.yaml")
  "rule" (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions")
    "resourceNames" (list "shuffleclusters.shuffleboard.dev") "verbs" (list "create" "patch"))) }}

{{- /* The --wait of Helm 3 does not read conditions. */}}
{{- if and $helm3 .Values.cluster.create }}
{{- include "shuffleboard.hook" (dict "root" . "name" "await-ready" "events" "post-install"
  "args" (list .Values.cluster.name)
  "rule" (dict "apiGroups" (list "shuffleboard.dev") "resources" (list "shuffleclusters") "verbs" (list "get"))) }}
{{- end }}

{{- /* Helm removes the operator first, which would strand the clusters and their data. */}}
{{- include "shuffleboard.hook" (dict "root" . "name" "delete-clusters" "events" "pre-delete"
  "rule" (dict "apiGroups" (list "shuffleboard.dev") "resources" (list "shuffleclusters")
    "verbs" (list "list" "deletecollection"))) }}
{{- end }}
