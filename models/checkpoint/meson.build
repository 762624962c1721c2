library_sources += files(
  'average.c',
  'opt.c',
  'pickle.c',
  'pickle_writer.c',
  'read_training.c',
  'read_weights.c',
  'reader.c',
  'run_record.c',
  'safetensors.c',
  'stored.c',
  'tensor_list.c',
  'torch_file.c',
  'vocabs.c',
  'writer.c',
  'zip_reader.c',
  'zip_writer.c',
)
library_dependencies += [cc.find_library('deflate', has_headers: 'libdeflate.h'), dependency('jansson')]
