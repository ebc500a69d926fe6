apiVersion: v1
kind: Namespace
metadata:
  name: shuffleboard
  labels:
    # Every other level forbids hostPath volumes.
    pod-security.kubernetes.io/enforce: privileged
