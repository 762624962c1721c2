test('cloud_remote', executable('test_remote', 'test_remote.c', dependencies: test_support),
  suite: 'cloud', kwargs: test_options)
