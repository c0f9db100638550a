# A phone alert with the photo, when a camera trap uploads one with an animal in it.
# NTFY_URL is your topic's whole address, as in https://ntfy.sh/a-long-secret-name.
sources:
  traps: {uri: cards, watch: true, catch_up: 3600}

graph:
  animals: {model: yolox-nano, classes: [bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe]}
  seen: {type: rule, input: animals, at_least: 1, repeat: true, message: An animal has passed}

sinks:
  phone: {type: ntfy, uri: "${NTFY_URL}", events: [raised]}
