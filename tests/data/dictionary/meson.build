test('dictionary_cells', executable('test_cells', 'test_cells.c', dependencies: test_support), suite: 'dictionary', kwargs: test_options)
test('dictionary_terms', executable('test_terms', 'test_terms.c', dependencies: test_support), suite: 'dictionary', kwargs: test_options)
foreach name : ['correct_text', 'dict', 'fixtures', 'glossary', 'large', 'replace_unk', 'text_safety', 'with_model']
  test('dictionary_' + name, files('test_@0@.sh'.format(name)), depends: ferry, suite: 'dictionary', kwargs: test_options)
endforeach
test('dictionary_demo', files('test_demo.sh'), depends: ferry, suite: 'long', kwargs: test_options)
