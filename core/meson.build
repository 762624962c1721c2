library_sources += files(
  'allowance.c',
  'arena.c',
  'bytes.c',
  'cards.c',
  'device.c',
  'error.c',
  'escape.c',
  'log.c',
  'memory.c',
  'module.c',
  'nvml.c',
  'ops/attention.c',
  'ops/elementwise.c',
  'ops/linear.c',
  'ops/rearrange.c',
  'pass.c',
  'progress.c',
  'random.c',
  'span.c',
  'stop.c',
  'threads.c',
)

library_dependencies += cc.find_library('dl', required: false)

subdir('cpu')
subdir('team')
subdir('cuda')
