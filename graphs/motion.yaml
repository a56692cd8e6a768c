description: Events and clips for whenever something moves.
params:
  method: adaptive
  clips: true
  sensitivity: 1.0
  detector: null      # a model that says what moved
  labels: null        # with a detector: count only these, such as person
  rules: null         # from the site file
  shapes: null        # its zones and lines, to draw
  watch: null
  ignore: null
  zones: null
nodes:
  video: {use: source.video, size: 384, min_height: 216, rate: 10, exact: false, skip_still: true}
  gray:  {use: image.gray, from: video}
  foreground:
    use: parts/foreground
    from: gray
    method: ${method}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  blobs: {use: detect.blobs, from: {mask: foreground, image: gray}, min_area: 0.00002}
  objects:
    use: parts/objects
    from: {frame: video, mask: foreground, blobs: bodies}
    detector: ${detector}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  named:  {use: detect.labelled, from: {blobs: blobs, found: objects.zoned}, labels: "${labels}"}
  events: {use: events.motion, from: named, sensitivity: "${sensitivity}"}
  tamper: {use: parts/tamper, from: gray}

  # Tracks are made only for rules.
  bodies:  {use: detect.blobs, from: foreground}
  tracks:  {use: track.kalman, from: objects, patience: 3, when: "${rules}"}
  summary: {use: track.summary, from: {tracks: tracks, crops: objects.crops}}
  asked:
    use: parts/questions
    from: {tracks: summary.tracks, ended: summary.ended}
    rules: ${rules}
    detector: ${detector}
    index: false

  merged: {use: events.merge, from: {events: [events, tamper, asked]}}
  review: {use: parts/review, from: {events: merged, detections: named}, clips: "${clips}", shapes: "${shapes}"}
