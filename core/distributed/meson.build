library_sources += files(
  'all_reduce.c',
  'heartbeat.c',
  'process_group.c',
  'shared_memory.c',
)
