# Each target replays its seeds, the files seeds/TARGET*. run.sh fuzzes it with libFuzzer instead.
# The shell finds the seeds at each run, so a new one needs no line here.
foreach target : ['answer', 'cubin', 'kernel_id', 'kernel_name', 'nvtx_payload', 'options',
                  'pattern', 'python_lines', 'range_expr', 'report', 'request', 'tool_output']
  replay = executable('fuzz-' + target, target + '.c', 'replay.c', dependencies: internal_dep)
  test('seeds-' + target, find_program('sh'), suite: 'fuzz',
       args: ['-c', 'exec "$0" "$1"*', replay, meson.current_source_dir() / 'seeds' / target])
endforeach
