stress = executable('stress', 'stress.c', 'scenario.c', 'long_running.c', 'analysis.c',
                    'analyzed.c', dependencies: [program_dep, gpuprof_dep])

# Scenario: [size, modes]. The program lists the full sizes when it is run without arguments.
every_mode = ['trace', 'exact', 'sampled', 'source']
analyses = ['workload', 'loop']
scenarios = {
  'threads': [8, every_mode + ['replay', 'counts']],
  'stalls': [100, ['trace']],
  'launches': [1000000, every_mode],
  'captures': [30, every_mode],
  'forks': [5, every_mode],
  'exit': [200, every_mode],
  'contexts': [5, every_mode],
  'fault': [3, every_mode],
  'unbalanced': [1100, ['trace']],
  'names': [20000, ['trace']],
  'windows': [5, ['trace', 'sampled']],
  'graphs': [30, ['trace', 'sampled']],
  'monitor': [4, ['exact']],
  'analyses': [5, analyses],
  'analysis-threads': [2, analyses],
  'analysis-forks': [1, analyses],
  'analysis-exit': [5, analyses],
  'analysis-cancel': [5, analyses],
}
foreach scenario, row : scenarios
  # Only these have anything to show the thread sanitizer.
  has_threads = scenario in ['threads', 'forks', 'exit', 'unbalanced', 'windows', 'monitor',
                             'analysis-threads']
  foreach mode : row[1]
    test(scenario + '-' + mode, stress, args: [scenario, mode, row[0].to_string()],
         env: has_threads ? sim_threads_env : sim_env, depends: sim_libraries,
         suite: has_threads ? ['stress', 'threads'] : 'stress',
         timeout: scenario == 'launches' ? 120 : 30)
  endforeach
endforeach

wraps = []
foreach function : ['malloc', 'calloc', 'realloc', 'reallocarray', 'aligned_alloc', 'strdup',
                    'strndup']
  wraps += '-Wl,--wrap=' + function
endforeach
failures = executable('failures', 'failures.c', 'analyzed.c',
                      dependencies: [program_dep, internal_dep], link_args: wraps)

# Under ASan, noting a whole stack for each of PerfWorks' allocations would take half the time.
# A small quarantine saves a quarter of the rest.
failures_env = sim_env + {'ASAN_OPTIONS': 'malloc_context_size=2:quarantine_size_mb=16'}
foreach what : ['allocations', 'cupti']
  foreach mode : every_mode + ['replay', 'steps', 'classes', 'averages', 'counts']
    # These share most of their allocations with exact and steps.
    is_long = what == 'allocations' and mode in ['replay', 'classes', 'averages']
    test('failing-' + what + '-' + mode, failures, args: [what, mode], env: failures_env,
         depends: sim_libraries, suite: is_long ? ['stress', 'long'] : 'stress', timeout: 120)
  endforeach
  # Failing every one takes minutes.
  foreach mode : analyses
    test('failing-' + what + '-' + mode, failures, args: [what, mode, what == 'cupti' ? '251' : '97'],
         env: failures_env, depends: sim_libraries, suite: ['stress', 'long'], timeout: 120)
  endforeach
endforeach

calls = executable('calls', 'calls.c', dependencies: [program_dep, gpuprof_dep])
foreach mode : every_mode
  test('calls-' + mode, calls, args: [mode, mode == 'trace' ? '1000' : '100'],
       env: sim_threads_env, depends: sim_libraries, suite: ['stress', 'threads'], timeout: 120)
endforeach

snapshots = executable('snapshots', 'snapshots.c', dependencies: [program_dep, gpuprof_dep])
foreach mode : every_mode
  test('snapshots-' + mode, snapshots, args: [mode, mode == 'exact' ? '40' : '400'],
       env: sim_threads_env, depends: sim_libraries, suite: ['stress', 'threads'], timeout: 120)
endforeach
