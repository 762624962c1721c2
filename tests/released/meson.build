test('released', files('test_released.sh'), depends: ferry, kwargs: test_options)
