title: benchtrail itself, from make bench
