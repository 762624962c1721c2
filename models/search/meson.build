library_sources += files(
  'beam.c',
  'config.c',
  'loops.c',
  'step_batch.c',
)
