foreach name : ['codec', 'nfc', 'offsets', 'split', 'text', 'tokenizer']
  test('tokenizers_' + name, executable('test_' + name, 'test_' + name + '.c', link_with: sample_data, dependencies: test_support),
    suite: 'tokenizers', kwargs: test_options)
endforeach
