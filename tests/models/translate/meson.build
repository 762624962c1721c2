foreach name : ['languages', 'long_lines', 'protection', 'review', 'scheduler', 'segments', 'sentences', 'spans', 'unknown']
  test('translate_unit_' + name, executable('test_' + name, 'test_' + name + '.c', rig, dependencies: test_support),
    suite: 'translate', kwargs: test_options)
endforeach
test('translate_shared_model', executable('test_shared_model', 'test_shared_model.c', dependencies: test_support),
  suite: 'translate', kwargs: test_options)
test('translate_translator', executable('test_translator', 'test_translator.c', rig, dependencies: test_support,
    link_args: '-Wl,--wrap=calloc,--wrap=realloc,--wrap=codec_decode'),
  suite: 'translate', kwargs: test_options)

foreach model : ['transformer', 'lstm']
  test('translate_' + model + '_fixtures', files('test_fixtures.sh'), args: model, depends: ferry, suite: 'translate', kwargs: test_options)
endforeach
foreach name : ['alignment', 'batch_invariance', 'options', 'streams', 'long_lines', 'bad_input', 'protection', 'review', 'defaults']
  test('translate_' + name, files('test_' + name + '.sh'), depends: ferry, suite: 'translate', kwargs: test_options)
endforeach
