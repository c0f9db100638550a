# A phone alert with the photo, when a camera trap uploads one with an animal in it.
# NTFY_URL is your topic's whole address, as in https://ntfy.sh/a-long-secret-name.
sources:
  traps: {uri: cards, watch: true}

graph:
  animals: {model: yolox-nano, classes: [bird, cat, dog, horse, sheep, cow, bear]}
  seen: {type: rule, input: animals, at_least: 1, repeat: true, message: An animal has passed}

sinks:
  phone: {type: ntfy, uri: "${NTFY_URL}", events: [raised]}
