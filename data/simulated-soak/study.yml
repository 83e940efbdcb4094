# Everything here is simulated: the server, its GPU and its BMC are all `benchtrail mock`.
# The card heats twenty times as fast as life, so a minute of load stands for twenty.
title: A simulated soak

command: >-
  benchtrail mock --port {port} --ttft 200 --decode-rate 65 --batch-slowdown 0.1 --jitter 0.05
  --gpu --gpu-clock-speed 20 --bmc
guards: false # the mock's words are not under test
telemetry: { interval: 100ms, idle: 2s }
bmc: { url: mock }

profiles:
  default-cooling:
    workloads: [soak]
  record-only:
    workloads: [soak]
    gate: { action: record }
  control-loop:
    workloads: [soak]
    airflow: { slot: 1, control: {} }
  airflow-floor:
    workloads: [sweep]
    airflow: { slot: 1, floor: 620 }
    cooldown: { temp: 50 }

workloads:
  soak: { concurrency: 8, duration: 60s, warmup: 0 }
  sweep: { concurrency: [1, 2, 4, 8, 16, 32], output_tokens: 64, duration: 5s, warmup: 0 }
