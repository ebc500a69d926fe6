apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - namespace.yaml
  - operator.yaml
configurations:
  - image-fields.yaml
# Name your image here, or in an overlay.
images:
  - name: shuffleboard
    newName: shuffleboard
