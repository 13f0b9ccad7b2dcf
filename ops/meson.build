kernel_table = files('kernels.c')

ops = static_library('ops',
  'background.c', 'columns.c', 'error.c', 'gaussian.c', 'mask.c', 'morph.c', 'queue.c',
  'regions.c', 'resize.c', 'shape.c', 'table.c', 'taps.c', 'workers.c',
  include_directories: root,
  dependencies: glib,
  gnu_symbol_visibility: 'hidden',
)
