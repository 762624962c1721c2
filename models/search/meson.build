library_sources += files(
  'beam.c',
  'config.c',
  'ensemble.c',
  'job.c',
  'joiner.c',
  'loops.c',
  'parts.c',
  'phrase_table.c',
  'render.c',
  'rows.c',
  'translator.c',
  'unknown.c',
)
