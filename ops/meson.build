kernel_table = files('table.c')

ops = static_library('ops',
  'error.c', 'queue.c', 'workers.c',
  include_directories: root,
  dependencies: glib,
  gnu_symbol_visibility: 'hidden',
)
