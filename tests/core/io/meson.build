test('io_file', executable('test_file', 'test_file.c', dependencies: test_support), suite: 'io', kwargs: test_options)
# The program's log file is a journal, and is where a journal's warnings go.
test('io_journal', executable('test_journal', 'test_journal.c', '../../../cmd/logging.c', dependencies: test_support),
  suite: 'io', kwargs: test_options)
