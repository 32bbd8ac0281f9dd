repo:
  namespace: mopla
  api: v2.0
