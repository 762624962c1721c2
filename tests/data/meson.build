foreach name : ['lines', 'journal', 'codec', 'line_sample', 'dataset', 'alignment', 'batcher', 'vocabularies', 'fixture_vocabulary']
  test(name, executable('test_' + name, 'test_' + name + '.c', 'sample.c', dependencies: test_support),
    suite: 'data', kwargs: test_options)
endforeach

foreach name : ['preprocess', 'preprocess_multi30k', 'build_vocab', 'data_block', 'saved_text', 'cleaning', 'mistakes']
  test(name, files('test_' + name + '.sh'), depends: ferry, suite: 'data', kwargs: test_options)
endforeach
