unit_tests += {'analysis-labels': files('labels.c')}
