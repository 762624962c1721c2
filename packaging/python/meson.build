python.install_sources('ferry/__init__.py', 'ferry/__main__.py', 'ferry/_handles.py', 'ferry/_library.py', 'ferry/py.typed',
  subdir: 'ferry', pure: false)

foreach name, libraries : {'parsers': parser_libraries, 'curl': '-lcurl'}
  shared_module('ferry_' + name, 'needs.c', link_args: ['-Wl,--no-as-needed', libraries],
    install: true, install_dir: module_folder)
endforeach
