# The C library and the core under it. Each suite is NAME.c.
common_suites = ['footprints', 'fusion', 'images', 'kept', 'state', 'survival', 'words', 'programs']
common_suites += ['history']
common_suites += ['gate']
common_suites += ['color']
library_suites = {
  'baseline': common_suites,
  'cuda': common_suites + ['device', 'drifting', 'strips'],
  'simulator': common_suites + ['device', 'drifting', 'strips', 'faults'],
}
library_test_sources = ['aborting.c', 'caller.c', 'steps.c']
foreach name : library_suites[nvcc.found() ? 'simulator' : 'baseline']
  library_test_sources += name + '.c'
endforeach

# The simulated plugin holds its own copy of the library. An application has its own CUDA runtime.
builds = {'real': [nvcc.found() ? ['baseline', 'cuda'] : ['baseline'], plugin, declare_dependency(link_with: library,
  dependencies: nvcc.found() ? cudart : [])]}
if nvcc.found()
  builds += {'simulated': [['simulator'], simulated_plugin, declare_dependency(link_with: simulated_plugin)]}
endif
# Without -fPIC a program gets copies of the library's tables, whose addresses the tests compare.
library_test_flags = ['-fPIC'] + (nvcc.found() ? ['-DHAVE_CUDA'] : [])
foreach name, build : builds
  program = executable('gray-library-tests-' + name, library_test_sources,
    c_args: library_test_flags, export_dynamic: true, link_whole: support,
    include_directories: root, dependencies: [test_dependencies, build[2], nvcc.found() ? cuda_headers : []])
  foreach target : build[0]
    foreach suite : library_suites[target]
      test('library_' + suite, program, args: [target, suite], suite: target,
        env: environments[target], depends: build[1], timeout: 600)
    endforeach
  endforeach
endforeach

if not meson.is_cross_build() # the script would not use the emulator
  test('library_example', find_program('example.sh'), args: library_example, suite: 'baseline')
endif
