library_sources += files(
  'sample.c',
  'statistics.c',
  'statistics_file.c',
)
