test('checkpoints_lineage', executable('test_lineage', 'test_lineage.c', dependencies: test_support), suite: 'checkpoints', kwargs: test_options)

foreach name : ['damage', 'pruning', 'spool', 'risk', 'sync', 'forks', 'listing', 'run_lock']
  test('checkpoints_' + name, files('test_@0@.sh'.format(name)), depends: [ferry, faults, metadata_mock], suite: 'checkpoints', kwargs: slow_test_options)
endforeach

foreach name : ['s3', 'rclone_mount']
  test('checkpoints_' + name, files('test_@0@.sh'.format(name)), depends: ferry, suite: 'long', kwargs: slow_test_options)
endforeach
