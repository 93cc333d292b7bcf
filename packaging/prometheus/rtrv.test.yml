# promtool test rules rtrv.test.yml
rule_files: [rtrv.rules.yml]
tests:
  - name: a violation, also before the first scrape, and for as long as it is latched
    interval: 1m
    input_series:
      - series: 'rtrv_violations_total{instance="healthy",monitor="Loop"}'
        values: 0x30
      - series: 'rtrv_violations_total{instance="late",monitor="Loop"}'
        values: 0x9 1x20
      - series: 'rtrv_violations_total{instance="new",monitor="Loop"}'
        values: _x10 1x20
      - series: 'rtrv_violations_total{instance="latched",monitor="Loop"}'
        values: 0x9 1x20
      - series: 'rtrv_latched{instance="latched",monitor="Loop"}'
        values: 0x9 1x20
    alert_rule_test:
      - eval_time: 9m
        alertname: RtrvViolation
      - eval_time: 11m
        alertname: RtrvViolation
        exp_alerts:
          - exp_labels: {severity: critical, instance: late, monitor: Loop}
            exp_annotations: {summary: 'Loop on late has broken its timing contract'}
          - exp_labels: {severity: critical, instance: new, monitor: Loop}
            exp_annotations: {summary: 'Loop on new has broken its timing contract'}
          - exp_labels: {severity: critical, instance: latched, monitor: Loop}
            exp_annotations: {summary: 'Loop on latched has broken its timing contract'}
      - eval_time: 25m
        alertname: RtrvViolation
        exp_alerts:
          - exp_labels: {severity: critical, instance: latched, monitor: Loop}
            exp_annotations: {summary: 'Loop on latched has broken its timing contract'}

  - name: slack that falls from about 1 ms to about 0.1 ms
    interval: 1m
    input_series:
      - series: 'rtrv_slack_seconds_bucket{instance="healthy",monitor="Loop",le="0.000065536"}'
        values: 0x180
      - series: 'rtrv_slack_seconds_bucket{instance="healthy",monitor="Loop",le="0.000131072"}'
        values: 0x180
      - series: 'rtrv_slack_seconds_bucket{instance="healthy",monitor="Loop",le="0.000524288"}'
        values: 0x180
      - series: 'rtrv_slack_seconds_bucket{instance="healthy",monitor="Loop",le="0.001048576"}'
        values: 0+1000x180
      - series: 'rtrv_slack_seconds_bucket{instance="healthy",monitor="Loop",le="+Inf"}'
        values: 0+1000x180
      - series: 'rtrv_slack_seconds_bucket{instance="aging",monitor="Loop",le="0.000065536"}'
        values: 0x180
      - series: 'rtrv_slack_seconds_bucket{instance="aging",monitor="Loop",le="0.000131072"}'
        values: 0x120 100+100x59
      - series: 'rtrv_slack_seconds_bucket{instance="aging",monitor="Loop",le="0.000524288"}'
        values: 0x120 100+100x59
      - series: 'rtrv_slack_seconds_bucket{instance="aging",monitor="Loop",le="0.001048576"}'
        values: 0+1000x180
      - series: 'rtrv_slack_seconds_bucket{instance="aging",monitor="Loop",le="+Inf"}'
        values: 0+1000x180
    alert_rule_test:
      - eval_time: 119m
        alertname: RtrvSlackShrinking
      - eval_time: 150m
        alertname: RtrvSlackShrinking
        exp_alerts:
          - exp_labels: {severity: warning, instance: aging, monitor: Loop}
            exp_annotations: {summary: 'Loop on aging has less than half its usual slack'}

  - name: a dead application, a supervisor that is gone, and a producer that has left
    interval: 1m
    input_series:
      - series: 'rtrv_app_up{instance="healthy"}'
        values: 1x20
      - series: 'rtrv_faults_total{instance="healthy"}'
        values: 0x20
      - series: 'rtrv_app_up{instance="dead"}'
        values: 1x5 0x15
      - series: 'rtrv_faults_total{instance="dead"}'
        values: 0x20
      - series: 'rtrv_faults_total{instance="gone"}'
        values: 0x5 stale
      - series: 'rtrv_producers{instance="healthy",producer="camera"}'
        values: 1x5 0x15
    alert_rule_test:
      - eval_time: 5m
        alertname: RtrvAppDown
      - eval_time: 5m
        alertname: RtrvProducerDown
      - eval_time: 8m
        alertname: RtrvAppDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: dead}
            exp_annotations: {summary: 'The application on dead has ended, or is watched no more'}
          - exp_labels: {severity: critical, instance: gone}
            exp_annotations: {summary: 'The application on gone has ended, or is watched no more'}
      - eval_time: 8m
        alertname: RtrvProducerDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: healthy, producer: camera}
            exp_annotations: {summary: 'camera on healthy is connected no more'}

  - name: each kind of loss
    interval: 1m
    input_series:
      - series: 'rtrv_faults_total{instance="lost"}'
        values: 0x30
      - series: 'rtrv_dropped_violations_total{instance="lost"}'
        values: 0x30
      - series: 'rtrv_stale_events_total{instance="lost",monitor="Loop"}'
        values: 0x30
      - series: 'rtrv_lost_events_total{instance="lost"}'
        values: 0x9 3x20
      - series: 'rtrv_faults_total{instance="stale"}'
        values: 0x30
      - series: 'rtrv_dropped_violations_total{instance="stale"}'
        values: 0x30
      - series: 'rtrv_stale_events_total{instance="stale",monitor="Loop"}'
        values: 0x9 3x20
      - series: 'rtrv_faults_total{instance="dropped"}'
        values: 0x30
      - series: 'rtrv_dropped_violations_total{instance="dropped"}'
        values: 0x9 3x20
      - series: 'rtrv_stale_events_total{instance="dropped",monitor="Loop"}'
        values: 0x30
      - series: 'rtrv_faults_total{instance="faulty"}'
        values: 0x9 1x20
      - series: 'rtrv_dropped_violations_total{instance="faulty"}'
        values: 0x30
    alert_rule_test:
      - eval_time: 9m
        alertname: RtrvEventsLost
      - eval_time: 11m
        alertname: RtrvEventsLost
        exp_alerts:
          - exp_labels: {severity: warning, instance: lost}
            exp_annotations: {summary: 'Events or reports were lost on lost, so violations may be missing'}
          - exp_labels: {severity: warning, instance: stale}
            exp_annotations: {summary: 'Events or reports were lost on stale, so violations may be missing'}
          - exp_labels: {severity: warning, instance: dropped}
            exp_annotations: {summary: 'Events or reports were lost on dropped, so violations may be missing'}
          - exp_labels: {severity: warning, instance: faulty}
            exp_annotations: {summary: 'Events or reports were lost on faulty, so violations may be missing'}
      - eval_time: 25m
        alertname: RtrvEventsLost
