# Instance-store NVMe on Amazon Linux 2023 nodes that Karpenter starts. With `instanceStorePolicy: RAID0` in the
# EC2NodeClass, the disks are one array at /mnt/k8s-disks/0. The kubelet uses it too, so minFree keeps its default.
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: eks-nvme
spec:
  pools:
    - name: nvme
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: karpenter.k8s.aws/instance-local-nvme
                    operator: Gt
                    values: ["0"]
      volumes:
        - hostPath:
            path: /mnt/k8s-disks/0
