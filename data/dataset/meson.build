library_sources += files(
  'augment.c',
  'batch_plan.c',
  'batcher.c',
  'dataset.c',
  'manifest.c',
  'shard.c',
  'text_edits.c',
  'text_noise.c',
  'window.c',
  'writer.c',
)
