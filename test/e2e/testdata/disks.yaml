apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: disks
spec:
  selector:
    matchLabels: {app: disks}
  template:
    metadata:
      labels: {app: disks}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: shell
          image: $SPARK_IMAGE
          command: [sleep, "86400"]
          securityContext: {runAsUser: 0}
          volumeMounts:
            - {name: var-lib, mountPath: /node/var/lib}
      volumes:
        - name: var-lib
          hostPath: {path: /var/lib}
