sources += files('csv.c', 'event_reader.c', 'event_writer.c', 'findings.c', 'grid.c',
                 'json_reader.c', 'legend.c', 'load.c', 'metric_table.c', 'overview.c',
                 'headings.c', 'row_reader.c', 'row_writer.c', 'rows.c', 'save.c',
                 'summary_reader.c', 'summary_writer.c', 'terminal.c', 'text_groups.c',
                 'text_idle.c', 'text_report.c', 'top_rows.c')

# What the Chrome trace needs besides event_writer.c.
sources += files('flows.c', 'gpu_ranges.c', 'interval_index.c', 'slice_names.c',
                 'stream_slices.c', 'trace_writer.c')

# Source mode's lines and listing.
sources += files('disassembly.c', 'listing.c', 'source_words.c', 'text_source.c')

# The advice, for people and for scripts.
sources += files('brief.c', 'text_advice.c')
