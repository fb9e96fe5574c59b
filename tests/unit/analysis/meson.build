unit_tests += {'analysis-labels': files('labels.c'), 'analysis-locations': files('locations.c')}
