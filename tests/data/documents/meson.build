stand_ins = static_library('stand_ins', 'stand_ins.c', dependencies: test_support)
foreach name : [
  'docx',
  'epub',
  'html',
  'markdown',
  'po',
  'real_files',
  'subtitles',
]
  test('documents_' + name, executable('test_' + name, 'test_@0@.c'.format(name), link_with: stand_ins,
    dependencies: test_support), suite: 'documents', kwargs: test_options)
endforeach
