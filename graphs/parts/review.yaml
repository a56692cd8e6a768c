description: Everything that a reviewer of footage sees. Only `events` must be wired.
inputs: [events, scores, tracks, detections, movement]
params: {clips: true, shapes: null}
nodes:
  score_table: {use: sink.scores, from: {score: scores}}
  event_clips:
    use: sink.clips
    from: {events: events, tracks: tracks, detections: detections}
    shapes: ${shapes}
    when: ${clips}
  thumbnails:  {use: sink.thumbnails, from: {events: events}, every: "${clips}", shapes: "${shapes}"}
  routes:      {use: sink.routes, from: {tracks: tracks, events: events}}
  event_table: {use: sink.events, from: {events: events, clips: event_clips, movement: movement}}
  report:
    use: sink.report
    from:
      events: events
      clips: event_clips
      thumbnails: thumbnails
      scores: score_table
      movement: movement
      routes: routes
