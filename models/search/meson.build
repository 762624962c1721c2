library_sources += files(
  'beam.c',
  'config.c',
  'constraints.c',
  'loops.c',
  'step_batch.c',
)
