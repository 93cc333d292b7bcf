# Alerts for a fleet of `rtrv supervise` and `rtrv serve`. Name this file under rule_files in prometheus.yml.
# They work on scraped metrics and on those of node_exporter's textfile collector.
groups:
  - name: rtrv
    rules:
      # A counter may be above zero when it is first scraped, where increase() sees nothing.
      - alert: RtrvViolation
        expr: |
          increase(rtrv_violations_total[5m]) > 0
          or (rtrv_violations_total > 0 unless last_over_time(rtrv_violations_total[1h] offset 5m))
          or rtrv_latched > 0
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.monitor }} on {{ $labels.instance }} has broken its timing contract'

      # The histogram's bounds double, so a fall within one bucket does not count.
      - alert: RtrvSlackShrinking
        expr: |
          histogram_quantile(0.01, rate(rtrv_slack_seconds_bucket[15m]))
          < 0.5 * histogram_quantile(0.01, rate(rtrv_slack_seconds_bucket[1d] offset 1h))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.monitor }} on {{ $labels.instance }} has less than half its usual slack'

      # A supervisor ends with its application, and its series with it.
      - alert: RtrvAppDown
        expr: |
          rtrv_app_up == 0
          or (last_over_time(rtrv_faults_total[1h]) unless rtrv_faults_total)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: 'The application on {{ $labels.instance }} has ended, or is watched no more'

      - alert: RtrvProducerDown
        expr: rtrv_producers == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.producer }} on {{ $labels.instance }} is connected no more'

      - record: rtrv:losses:total
        expr: |
          sum without (spec, monitor) (rtrv_stale_events_total)
          + rtrv_faults_total + rtrv_dropped_violations_total
          + (rtrv_lost_events_total or 0 * rtrv_faults_total)
          or rtrv_faults_total + rtrv_dropped_violations_total

      - alert: RtrvEventsLost
        expr: |
          increase(rtrv:losses:total[5m]) > 0
          or (rtrv:losses:total > 0 unless last_over_time(rtrv:losses:total[1h] offset 5m))
        labels:
          severity: warning
        annotations:
          summary: 'Events or reports were lost on {{ $labels.instance }}, so violations may be missing'
