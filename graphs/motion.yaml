description: Events and clips for whenever something moves.
params: {method: adaptive, clips: true, sensitivity: 1.0, watch: null, ignore: null, zones: null}
nodes:
  video: {use: source.video, size: 384, rate: 10, exact: false, skip_still: true}
  gray:  {use: image.gray, from: video}
  foreground:
    use: parts/foreground
    from: gray
    method: ${method}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  blobs:  {use: detect.blobs, from: {mask: foreground, image: gray}, min_area: 0.00002}
  events: {use: events.motion, from: blobs, sensitivity: "${sensitivity}"}
  tamper: {use: parts/tamper, from: gray}
  raised: {use: events.merge, from: {events: [events, tamper]}}
  review: {use: parts/review, from: {events: raised, detections: blobs}, clips: "${clips}"}
