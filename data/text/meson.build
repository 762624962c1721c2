library_sources += files(
  'csv.c',
  'encoding.c',
  'lines.c',
  'misalignment.c',
  'parallel.c',
)
