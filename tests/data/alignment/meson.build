test('alignment', executable('test_alignment', 'test_alignment.c', link_with: sample_data, dependencies: test_support),
  suite: 'alignment', kwargs: test_options)
