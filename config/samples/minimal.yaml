# A daemon on every untainted node, beside the executors, with two copies under /var/lib/shuffleboard/default.
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: default
spec: {}
