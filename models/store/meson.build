library_sources += files(
  'delivery.c',
  'forecast.c',
  'label.c',
  'lineage.c',
  'origin.c',
  'outbox.c',
  'retention.c',
  'review.c',
  'shelf.c',
  'store.c',
  'supplies.c',
)
