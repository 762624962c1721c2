library_sources += files(
  'beam.c',
  'config.c',
  'ensemble.c',
  'job.c',
  'phrase_table.c',
  'render.c',
  'rows.c',
  'translator.c',
  'unknown.c',
)
