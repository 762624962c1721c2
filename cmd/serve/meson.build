command_dependencies += dependency('libmicrohttpd', version: '>= 0.9.75')

serve_assets = custom_target('serve_assets', output: 'assets.c', capture: true,
  input: ['page.html', 'page.css', 'page.js', '../../docs/openapi.yaml'],
  command: [find_program('embed.sh'), '@INPUT@'])

gauge_sources = files('capacity.c', 'moving_sum.c')
batching_sources = gauge_sources + files('batching.c', 'reply.c', 'request.c', 'upload.c', 'upload_formats.c')
command_sources += [serve_assets] + batching_sources + files(
  'admission.c',
  'catalog.c',
  'cld2.cc',
  'cloudwatch.c',
  'detection.c',
  'downloads.c',
  'form.c',
  'guard.c',
  'hosting.c',
  'http.c',
  'intake.c',
  'libre.c',
  'libre_languages.c',
  'listener.c',
  'model_worker.c',
  'pair_table.c',
  'prometheus.c',
  'response.c',
  'routes.c',
  'serve.c',
  'server.c',
  'statistics.c',
)
