test('t5_stand_in', files('test_stand_in.sh'), depends: ferry, suite: 't5', kwargs: test_options)
test('t5_published', files('test_published.sh'), depends: ferry, suite: 'long', kwargs: slow_test_options)
