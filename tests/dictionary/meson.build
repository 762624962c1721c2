test('replace_unk', files('test_replace_unk.sh'), depends: ferry, suite: 'dictionary', kwargs: test_options)
test('demo', files('test_demo.sh'), depends: ferry, suite: 'long', kwargs: test_options)
