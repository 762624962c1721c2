library_sources += files(
  'config.c',
)
