library_sources += files(
  'origin.c',
  'store.c',
)
