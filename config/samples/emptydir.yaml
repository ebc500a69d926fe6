# For a namespace under Pod Security baseline or restricted. A daemon's data goes with its pod.
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: emptydir
spec:
  pools:
    - name: default
      volumes:
        - emptyDir:
            sizeLimit: 50Gi
