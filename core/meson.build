library_sources += files(
  'allowance.c',
  'arena.c',
  'bytes.c',
  'device.c',
  'error.c',
  'log.c',
  'memory.c',
  'ops/attention.c',
  'ops/elementwise.c',
  'ops/linear.c',
  'ops/rearrange.c',
  'pass.c',
  'progress.c',
  'random.c',
  'stop.c',
  'threads.c',
)

subdir('cpu')
