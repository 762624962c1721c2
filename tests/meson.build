# Every test runs in the root of the checkout. It finds the program in $FERRY, and exits with 77 to skip.
test_environment = environment({'FERRY': meson.project_build_root() / 'ferry', 'FERRY_EMULATION': meson.current_build_dir() / 'cuda'})
test_options = {'workdir': meson.project_source_root(), 'env': test_environment, 'timeout': 300}

test_support = declare_dependency(
  link_with: static_library('test_support', 'support/support.c', dependencies: [libferry_dependency, cmocka]),
  dependencies: [libferry_dependency, cmocka])

foreach folder : ['core', 'kernels', 'cuda', 'tokenizers', 'data', 'score', 'dictionary', 'checkpoint', 'models', 'search', 'marian', 'release', 'cmd', 'survival', 'released', 'store', 'metrics', 'doctor', 'serve', 'fuzz', 'team', 'bench', 'gpu', 'docs', 'examples', 'install']
  subdir(folder)
endforeach
