library_sources += files(
  'metrics.c',
  'mteval.c',
  'scorer.c',
)
