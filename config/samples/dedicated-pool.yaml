# Daemons on nodes of their own. Executors elsewhere spread their output over them.
#
#   kubectl label node NODE dedicated=shuffle
#   kubectl taint node NODE dedicated=shuffle:NoSchedule
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: dedicated
spec:
  pools:
    - name: storage
      nodeSelector:
        dedicated: shuffle
      tolerations:
        - key: dedicated
          value: shuffle
          effect: NoSchedule
      # The memory beyond the daemon's own is page cache.
      resources:
        requests:
          cpu: 500m
          memory: 2Gi
        limits:
          memory: 2Gi
