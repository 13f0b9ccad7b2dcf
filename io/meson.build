io_sources = files(
  'matrix.c', 'region.c', 'rows.c',
  'files.c', 'picture.c', 'picture_save.c',
  'stamp.c',
  'samples.c', 'stack.c', 'stack_png.c', 'stack_tiff.c',
  'tiff_axes.c', 'tiff_file.c', 'tiff_messages.c', 'tiff_page.c',
)
io_dependencies = [dependency('libpng'), dependency('libtiff-4', version: '>= 4.3')]
