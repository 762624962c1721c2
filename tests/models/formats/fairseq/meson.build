test('fairseq_stand_ins', files('test_stand_ins.sh'), depends: ferry, suite: 'fairseq', kwargs: test_options)
