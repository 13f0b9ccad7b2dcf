if not is_variable('python_package')
  subdir_done()
endif

# test_dask.py needs packages from PyPI, so .ci/wheel runs it.
foreach target, backend : {'baseline': 'cpu', 'cuda': 'cuda'}
  environment = script_environment + {
    'PYTHONPATH': python_path + ':' + script_environment['PYTHONPATH'],
    'GRAY_BACKEND': backend,
  }
  foreach name : ['arrays', 'gate', 'chains', 'color', 'elements', 'pairs', 'results', 'sensor', 'settings', 'skips', 'workers'] + (target == 'cuda' ? ['devices'] : [])
    test('module-' + name, python, args: files('test_' + name + '.py'), suite: [target, 'python'],
      env: environment, depends: [python_package, plugin, bridge], timeout: 300)
  endforeach
endforeach

test('generated', python, args: [generator, '--check'], suite: 'python',
  env: {'PYTHONPATH': python_path}, depends: python_package)
