description: Raise an event when someone stays too long.
params: {seconds: 60}
nodes:
  base:   {use: tracks}
  alarm:  {use: loitering.alarm, from: base.tracks, seconds: "${seconds}"}
  events: {use: events.threshold, from: alarm}
  review: {use: parts/review, from: {events: events, scores: alarm, tracks: base.tracks}}
