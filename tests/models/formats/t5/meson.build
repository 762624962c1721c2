test('t5_stand_in', files('test_stand_in.sh'), depends: ferry, suite: 't5', kwargs: test_options)
