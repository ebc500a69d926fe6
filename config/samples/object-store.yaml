# Map output goes to a bucket when the disks fill or a node leaves. With `upload: Always` it survives the loss of
# every node.
#
#   kubectl create secret generic shuffle-bucket -n shuffleboard \
#     --from-literal AWS_ACCESS_KEY_ID=... --from-literal AWS_SECRET_ACCESS_KEY=...
apiVersion: shuffleboard.dev/v1alpha1
kind: ShuffleCluster
metadata:
  name: tiered
spec:
  objectStore:
    endpoint: s3.example.com
    bucket: shuffle
    credentials:
      secretName: shuffle-bucket
