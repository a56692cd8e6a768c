description: How things move, before anything is known of what is usual. `anomaly` and `learn` share it.
inputs: [image, frame]
params: {detector: null, watch: null, ignore: null, zones: null}
nodes:
  flow:       {use: motion.flow, from: {image: image, frame: frame}}
  zoned:      {use: motion.zones, from: flow, watch: "${watch}", ignore: "${ignore}", file: "${zones}"}
  movers:     {use: motion.movers, from: zoned}
  agitation:  {use: motion.agitation, from: zoned}
  view:       {use: model.view, from: image}
  tamper:     {use: parts/tamper, from: image}
  survey:
    use: model.survey
    from: {movers: movers, agitation: agitation, view: view, change: tamper.alarm.view}
  foreground:
    use: parts/foreground
    from: image
    provisional: true
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  blobs:      {use: detect.blobs, from: foreground}
  people:     {use: detect.pedestrians, from: blobs, keep_others: true}
  objects:
    use: parts/objects
    from: {frame: frame, mask: foreground, blobs: people}
    detector: ${detector}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  tracks:     {use: track.kalman, from: objects, patience: 3}
  summary:    {use: track.summary, from: {tracks: tracks, crops: objects.crops}}
  routes:     {use: route.spline, from: tracks}
  sample:     {use: route.sample, from: routes}
output: survey
