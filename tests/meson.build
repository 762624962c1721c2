# Every test runs in the root of the checkout. It finds the program in $FERRY, and exits with 77 to skip.
test_environment = environment({'FERRY': meson.project_build_root() / 'ferry', 'FERRY_EMULATION': meson.current_build_dir() / 'core/cuda'})
test_options = {'workdir': meson.project_source_root(), 'env': test_environment, 'timeout': 300}
# Slow tests start first, so that no core is left idle at the end.
slow_test_options = test_options + {'priority': 1}

test_support = declare_dependency(
  link_with: static_library('test_support', 'support/support.c', dependencies: [libferry_dependency, cmocka]),
  dependencies: [libferry_dependency, cmocka])

# Folders mirror the sources. A test is named FOLDER_FILE, and its suite is its folder, or `long`.
# A folder comes after those whose helpers it uses.
foreach folder : [
  'core/base', 'core/io', 'core/cloud', 'core/compute', 'core/cuda',
  'data', 'tokenizers', 'data/text', 'data/documents', 'data/alignment', 'data/dataset', 'data/corpus', 'data/dictionary', 'data/score',
  'models/network', 'models/search', 'models/formats/checkpoint', 'models/formats/marian', 'models/formats/t5',
  'models/formats/fairseq',
  'models/formats/release', 'models/translate', 'models/api', 'survival', 'models/formats/ctranslate2',
  'models/train', 'models/train/checkpoints', 'models/train/metrics',
  'core/distributed', 'cmd', 'cmd/doctor', 'cmd/serve', 'released', 'fuzz', 'bench', 'gpu', 'docs', 'examples', 'install',
  'aarch64',
]
  subdir(folder)
endforeach
