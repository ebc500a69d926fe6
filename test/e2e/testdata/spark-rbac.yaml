# What any Spark driver needs, with or without Shuffleboard.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: spark
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: spark
rules:
  - apiGroups: [""]
    resources: [pods, configmaps, services, persistentvolumeclaims]
    verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: spark
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: spark}
subjects:
  - {kind: ServiceAccount, name: spark}
