# The operator is told the image of the daemons in a variable, which `images:` must change too.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
