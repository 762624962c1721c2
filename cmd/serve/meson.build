command_dependencies += dependency('libmicrohttpd', version: '>= 0.9.75')

serve_assets = custom_target('serve_assets', output: 'assets.c', capture: true,
  input: ['page.html', 'page.css', 'page.js', '../../docs/openapi.yaml'],
  command: [find_program('embed.sh'), '@INPUT@'])

gauge_sources = files('capacity.c', 'moving_sum.c')
batching_sources = gauge_sources + files('batching.c', 'reply.c', 'request.c', 'upload.c')
command_sources += [serve_assets] + batching_sources + files(
  'admission.c',
  'catalog.c',
  'cloudwatch.c',
  'guard.c',
  'hosting.c',
  'http.c',
  'listener.c',
  'model_worker.c',
  'prometheus.c',
  'response.c',
  'routes.c',
  'serve.c',
  'server.c',
  'statistics.c',
)
