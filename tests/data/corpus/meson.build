foreach name : ['byte_fallback', 'fixture_vocabulary', 'line_sample', 'vocabularies']
  test('corpus_' + name, executable('test_' + name, 'test_' + name + '.c', link_with: sample_data, dependencies: test_support),
    suite: 'corpus', kwargs: test_options)
endforeach

foreach name : ['build_vocab', 'clean', 'cleaning', 'data_block', 'formats', 'hold_out',
  'mistakes', 'preprocess', 'preprocess_multi30k']
  test('corpus_' + name, files('test_' + name + '.sh'), depends: ferry, suite: 'corpus', kwargs: test_options)
endforeach
