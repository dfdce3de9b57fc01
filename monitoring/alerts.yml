# Prometheus alert rules for the metrics of docs/metrics.md.
groups:
  - name: allotter
    rules:
      - alert: AllotterShardDead
        expr: allotter_dead_shards > 0
        for: 0m
        labels: { severity: critical }
        annotations:
          summary: 'A shard has died. Add its nodes again and retire it.'
      - alert: AllotterEventsNotRead
        expr: allotter_backlogged_shards > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'A shard grants nothing until the host reads its events.'
      - alert: AllotterQueueWaitsLong
        expr: allotter_queue_oldest_wait_seconds > 1800 and on (job, instance, queue) allotter_queue_is_leaf == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Work in {{ $labels.queue }} has waited for over 30 minutes.'
      - alert: AllotterWorkCanNeverRun
        expr: allotter_waiting_apps{reason=~"no_nodes|no_node_allowed|no_node_large_enough|gang_too_large"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Apps wait for a node that the cluster lacks: {{ $labels.reason }}.'
      - alert: AllotterLeftPaused
        expr: allotter_waiting_apps{reason="paused"} > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Apps wait because the engine is paused.'
      - alert: AllotterManyNodesDraining
        expr: allotter_label_draining_nodes / allotter_label_nodes > 0.2
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'Over a fifth of the nodes with label "{{ $labels.label }}" are draining.'
