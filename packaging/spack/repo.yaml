repo:
  namespace: ksweep
