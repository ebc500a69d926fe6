# A client-mode driver as untidy as a real notebook. The quota refuses any container without requests and limits.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: team
spec:
  hard: {requests.cpu: "2", limits.cpu: "12", requests.memory: 8Gi, limits.memory: 8Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: driver
  labels:
    shuffleboard.dev/cluster: default
  annotations:
    kubectl.kubernetes.io/default-container: notebook
spec:
  serviceAccountName: spark
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: sidecar
      image: $PYSPARK_IMAGE
      command: [sleep, "86400"]
      securityContext: &restricted
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      resources:
        limits: {cpu: 50m, memory: 32Mi}
    - name: notebook
      image: $PYSPARK_IMAGE
      command: [python3, -u, /notebook/notebook.py]
      env:
        - {name: EXECUTOR_IMAGE, value: $SPARK_IMAGE}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      securityContext: *restricted
      resources:
        requests: {cpu: 100m}
        limits: {cpu: "2", memory: 2Gi}
      volumeMounts:
        - {name: notebook, mountPath: /notebook}
  volumes:
    - name: notebook
      configMap: {name: notebook}
