description: How things move, before anything is known of what is usual. `anomaly` and `learn` share it.
inputs: [image]
params: {watch: null, ignore: null, zones: null}
nodes:
  flow:       {use: motion.flow, from: image}
  zoned:      {use: motion.zones, from: flow, watch: "${watch}", ignore: "${ignore}", file: "${zones}"}
  movers:     {use: motion.movers, from: zoned}
  agitation:  {use: motion.agitation, from: zoned}
  view:       {use: model.view, from: image}
  survey:     {use: model.survey, from: {movers: movers, agitation: agitation, view: view}}
  foreground: {use: parts/foreground, from: image, watch: "${watch}", ignore: "${ignore}", zones: "${zones}"}
  blobs:      {use: detect.blobs, from: foreground}
  people:     {use: detect.pedestrians, from: blobs, keep_others: true}
  tracks:     {use: track.kalman, from: people}
  routes:     {use: route.spline, from: tracks}
  sample:     {use: route.sample, from: routes}
output: survey
