library_sources += files(
  'bytes.c',
  'cores.c',
  'error.c',
  'log.c',
  'memory.c',
  'progress.c',
  'random.c',
  'threads.c',
)
