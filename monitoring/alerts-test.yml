# For `promtool test rules`: each alert is silent in a sound hour, and fires in the next.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'allotter_dead_shards', values: '0+0x60 1+0x60' }
    alert_rule_test:
      - { eval_time: 59m, alertname: AllotterShardDead }
      - eval_time: 119m
        alertname: AllotterShardDead
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'A shard has died. Add its nodes again and retire it.'
  - interval: 1m
    input_series:
      - { series: 'allotter_backlogged_shards', values: '0+0x60 1+0x60' }
    alert_rule_test:
      - { eval_time: 59m, alertname: AllotterEventsNotRead }
      - eval_time: 119m
        alertname: AllotterEventsNotRead
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'A shard grants nothing until the host reads its events.'
  - interval: 1m
    input_series:
      - { series: 'allotter_queue_oldest_wait_seconds{queue="root.a"}', values: '1700+0x60 1900+0x60' }
      - { series: 'allotter_queue_is_leaf{queue="root.a"}', values: '1+0x60 1+0x60' }
      - { series: 'allotter_queue_oldest_wait_seconds{queue="root"}', values: '1700+0x60 1900+0x60' }
      - { series: 'allotter_queue_is_leaf{queue="root"}', values: '0+0x60 0+0x60' }
    alert_rule_test:
      - { eval_time: 59m, alertname: AllotterQueueWaitsLong }
      - eval_time: 119m
        alertname: AllotterQueueWaitsLong
        exp_alerts:
          - exp_labels: { severity: warning, queue: root.a }
            exp_annotations:
              summary: 'Work in root.a has waited for over 30 minutes.'
  - interval: 1m
    input_series:
      - { series: 'allotter_waiting_apps{reason="gang_too_large"}', values: '0+0x60 1+0x60' }
      - { series: 'allotter_waiting_apps{reason="no_room"}', values: '1+0x60 1+0x60' }
    alert_rule_test:
      - { eval_time: 59m, alertname: AllotterWorkCanNeverRun }
      - eval_time: 119m
        alertname: AllotterWorkCanNeverRun
        exp_alerts:
          - exp_labels: { severity: warning, reason: gang_too_large }
            exp_annotations:
              summary: 'Apps wait for a node that the cluster lacks: gang_too_large.'
  - interval: 1m
    input_series:
      - { series: 'allotter_waiting_apps{reason="paused"}', values: '0+0x60 1+0x60' }
    alert_rule_test:
      - { eval_time: 59m, alertname: AllotterLeftPaused }
      - eval_time: 119m
        alertname: AllotterLeftPaused
        exp_alerts:
          - exp_labels: { severity: warning, reason: paused }
            exp_annotations:
              summary: 'Apps wait because the engine is paused.'
  - interval: 1m
    input_series:
      - { series: 'allotter_label_draining_nodes{label="gpu"}', values: '2+0x60 3+0x60' }
      - { series: 'allotter_label_nodes{label="gpu"}', values: '10+0x60 10+0x60' }
    alert_rule_test:
      - { eval_time: 59m, alertname: AllotterManyNodesDraining }
      - eval_time: 119m
        alertname: AllotterManyNodesDraining
        exp_alerts:
          - exp_labels: { severity: warning, label: gpu }
            exp_annotations:
              summary: 'Over a fifth of the nodes with label "gpu" are draining.'
