test('replace_unk', files('test_replace_unk.sh'), depends: ferry, suite: 'dictionary', kwargs: test_options)
