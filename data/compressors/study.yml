# records.jsonl is real: records of requests and samples from this project's own measurements.
title: Five compressors on a file of JSON records
setup: Install gzip, bzip2, xz, lz4 and zstd. On Debian, that is "apt install gzip bzip2 xz-utils lz4 zstd".
inputs: [records.jsonl, compress.sh]
baseline: gzip-6
repeats: 5
metrics:
  ratio: { unit: ×, better: higher }
time:
  samples: 8
profiles:
  base:
    abstract: true
    time:
      command: sh data/compressors/compress.sh {tool} -{level}
  gzip: { extends: base, labels: { tool: gzip }, matrix: { level: [1, 6] } }
  bzip2: { extends: base, labels: { tool: bzip2 }, matrix: { level: [9] } }
  xz: { extends: base, labels: { tool: xz }, matrix: { level: [1, 6] } }
  lz4: { extends: base, labels: { tool: lz4 }, matrix: { level: [1] } }
  zstd: { extends: base, labels: { tool: zstd }, matrix: { level: [1, 3, 9, 19] } }
