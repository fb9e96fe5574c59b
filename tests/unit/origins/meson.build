unit_tests += {'native-frames': files('native_frames.c')}
