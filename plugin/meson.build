elements = ['background', 'filter', 'morph']

plugin_sources = files(
  'allocation.c', 'base.c', 'layout.c', 'ledger.c', 'memory.c', 'plugin.c', 'pool.c', 'settings.c',
)
foreach name : elements
  plugin_sources += files('elements' / name + '.c')
endforeach

plugin_core = static_library('plugin', plugin_sources,
  c_args: ['-DPACKAGE="gst-cudagray"', '-DVERSION="@0@"'.format(meson.project_version())],
  include_directories: root,
  dependencies: [glib, gstreamer],
  gnu_symbol_visibility: 'hidden',
)

plugin = shared_library('gstcudagray',
  link_whole: plugin_core,
  link_with: [cpu, cuda, ops],
  dependencies: [glib, gstreamer],
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)
