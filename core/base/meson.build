library_sources += files(
  'bytes.c',
  'caller.c',
  'error.c',
  'escape.c',
  'limits.c',
  'log.c',
  'memory.c',
  'module.c',
  'progress.c',
  'random.c',
  'span.c',
  'stop.c',
  'threads.c',
  'words.c',
)
library_dependencies += cc.find_library('dl', required: false)
