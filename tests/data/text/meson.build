test('text_lines', executable('test_lines', 'test_lines.c', link_with: sample_data, dependencies: test_support),
  suite: 'text', kwargs: test_options)
test('text_saved_text', files('test_saved_text.sh'), depends: ferry, suite: 'text', kwargs: slow_test_options)
