library_sources += files(
  'bootstrap.c',
  'metrics.c',
  'mteval.c',
  'scorer.c',
)
