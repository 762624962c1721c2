library_sources += files(
  'file.c',
)
