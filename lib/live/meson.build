sources += files('attach_client.c', 'attach_server.c', 'attach_socket.c', 'background.c',
                 'labels.c', 'monitor.c', 'series.c', 'sums.c')
