"""Whatever needs CUPTI or the running program: captures, ranges, the doctor, the metric query."""
