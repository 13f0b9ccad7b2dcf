io_sources = files(
  'lut.c', 'matrix.c', 'numbers.c', 'region.c', 'rows.c',
  'files.c', 'picture.c', 'picture_save.c',
  'new_file.c', 'numbered.c', 'stamp.c', 'tiff_directory.c',
  'record.c', 'record_compressed.c', 'record_plain.c', 'record_png.c',
  'listing.c', 'playlist.c', 'timing.c',
  'samples.c', 'stack.c', 'stack_png.c', 'stack_tiff.c',
  'tiff_axes.c', 'tiff_deflate.c', 'tiff_file.c', 'tiff_messages.c', 'tiff_page.c',
)
libdeflate = dependency('libdeflate', required: false) # older ones have no pkg-config file
io_dependencies = [
  dependency('libpng'), dependency('libtiff-4', version: '>= 4.3'),
  libdeflate.found() ? libdeflate : cc.find_library('deflate'),
]
