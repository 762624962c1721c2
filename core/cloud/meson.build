library_sources += files(
  'download.c',
  'libcurl.c',
  'rclone.c',
  'remote.c',
  'spot.c',
)
cc.has_header('curl/curl.h', required: true) # the library itself is loaded on demand
library_dependencies += [dependency('jansson'), dependency('nettle')]
