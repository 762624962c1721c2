# For ./run interop.
executable('cut_lines', 'cut_lines.c', dependencies: libferry_dependency)

foreach name : ['codec', 'nfc', 'offsets', 'onmt', 'sampling', 'split', 'text', 'tokenizer']
  test('tokenizers_' + name, executable('test_' + name, 'test_' + name + '.c', link_with: sample_data, dependencies: test_support),
    suite: 'tokenizers', kwargs: test_options)
endforeach
