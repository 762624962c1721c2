test('ctranslate2_export', files('test_export.sh'), depends: [ferry, faults], suite: 'ctranslate2', kwargs: test_options)
