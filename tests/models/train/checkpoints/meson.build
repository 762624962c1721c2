test('lineage', executable('test_lineage', 'test_lineage.c', dependencies: test_support), suite: 'store', kwargs: test_options)

foreach name : ['damage', 'pruning', 'spool', 'risk', 'sync', 'forks', 'listing', 'run_lock']
  test('store_' + name, files('test_@0@.sh'.format(name)), depends: [ferry, faults, metadata_mock], suite: 'store', kwargs: test_options)
endforeach

foreach name : ['s3', 'rclone_mount']
  test('store_' + name, files('test_@0@.sh'.format(name)), depends: ferry, suite: 'long', kwargs: test_options)
endforeach
