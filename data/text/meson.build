library_sources += files(
  'csv.c',
  'encoding.c',
  'languages.c',
  'lines.c',
  'misalignment.c',
  'parallel.c',
)
