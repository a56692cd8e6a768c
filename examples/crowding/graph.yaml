description: Raise an event when too many are in view at once.
params: {most: 5, detector: null}
nodes:
  base:   {use: tracks, detector: "${detector}"}
  alarm:  {use: crowding.alarm, from: base.tracks, most: "${most}"}
  review: {use: parts/review, from: {events: alarm, tracks: base.tracks}}
