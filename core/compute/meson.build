library_sources += files(
  'arena.c',
  'device.c',
  'ops/attention.c',
  'ops/elementwise.c',
  'ops/linear.c',
  'ops/rearrange.c',
  'pass.c',
)
