# For two teams and nobody else. The quotas are bytes on each node.
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: shared
spec:
  namespaces: [etl, research]
  quotas:
    default: 100Gi
    namespaces:
      etl: 400Gi
  networkPolicy: true
