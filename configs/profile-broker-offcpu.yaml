description: Profile the broker, and sample its waiting threads too, for a fuller off-CPU view
components:
  broker:
    # For a JVM or a native program. A Go program's waits come from its block profile in any case.
    profiling: {wallInterval: 20ms}
