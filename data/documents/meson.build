library_sources += files(
  'archive.c',
  'child.c',
  'cues.c',
  'document.c',
  'docx.c',
  'docx_atoms.c',
  'epub.c',
  'formats.c',
  'html.c',
  'html_tree.c',
  'library.c',
  'markdown.c',
  'markdown_blocks.c',
  'message.c',
  'paragraph.c',
  'po.c',
  'po_catalog.c',
  'subtitles.c',
  'text_file.c',
  'xml.c',
)

# The parsers, and the server's language detector, are loaded on demand, by the names that go with the headers which
# they were compiled against. The wheel reaches them all through a module: see packaging/python/needs.c.
sonames = configuration_data()
parser_libraries = []
foreach name, header : {
  'cld2': 'cld2/public/encodings.h',
  'expat': 'expat.h',
  'gettextpo': 'gettext-po.h',
  'gumbo': 'gumbo.h',
  'md4c': 'md4c.h',
  'zip': 'zip.h',
}
  cc.has_header(header, required: true)
  path = run_command(cc.cmd_array(), '-print-file-name=lib@0@.so'.format(name), check: true).stdout().strip()
  dump = run_command('objdump', '-p', path, check: true).stdout()
  sonames.set_quoted('SONAME_' + name.underscorify().to_upper(),
    is_wheel ? '$ORIGIN/libferry_parsers.so' : dump.split('SONAME')[1].split()[0])
  parser_libraries += '-l' + name
endforeach
configure_file(output: 'sonames.h', configuration: sonames)
