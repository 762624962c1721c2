foreach name : ['split', 'text', 'nfc', 'tokenizer']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: test_support),
    suite: 'tokenizers', kwargs: test_options)
endforeach
