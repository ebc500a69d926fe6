# A volume of the default StorageClass for each daemon, for nodes with small disks. It goes with the daemon's pod.
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: claims
spec:
  pools:
    - name: default
      volumes:
        - ephemeral:
            size: 200Gi
      minFree: 2%
