# An event and a picture for each defective part. run/model comes from `edgeinfer train GOOD --task anomaly --out run`.
sources:
  line: {uri: caps}    # add `watch: true` to wait for new pictures, or give a camera

graph:
  looks: {model: run/model}
  reject: {type: rule, input: looks, is: anomalous, repeat: true}    # without `repeat`, defects in a row would raise it once

sinks:
  console: {type: stdout, publish: events, events: [raised]}
  pictures: {type: snapshots, path: rejects, events: [raised]}
