library_sources += files(
  'augment.c',
  'batch_plan.c',
  'batcher.c',
  'dataset.c',
  'manifest.c',
  'shard.c',
  'window.c',
  'writer.c',
)
