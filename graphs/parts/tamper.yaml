description: Events for a covered, smeared or turned camera. `alarm.view` says when the view has changed.
inputs: [image]
nodes:
  sample: {use: image.sample, from: image}
  alarm:  {use: events.tamper, from: sample}
output: alarm
