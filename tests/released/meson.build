test('released', files('test_released.sh'), depends: ferry, suite: 'released', kwargs: test_options)
