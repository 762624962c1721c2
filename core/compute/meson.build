library_sources += files(
  'arena.c',
  'device.c',
  'gpus.c',
  'nvml.c',
  'ops/attention.c',
  'ops/elementwise.c',
  'ops/linear.c',
  'ops/rearrange.c',
  'pass.c',
)
