# Local SSDs on a GKE Standard node pool made with `--ephemeral-storage-local-ssd count=N`, which joins them into
# one file system. The kubelet uses it too, so minFree keeps its default.
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: gke-nvme
spec:
  pools:
    - name: nvme
      nodeSelector:
        cloud.google.com/gke-ephemeral-storage-local-ssd: "true"
      volumes:
        - hostPath:
            path: /mnt/stateful_partition/kube-ephemeral-ssd
