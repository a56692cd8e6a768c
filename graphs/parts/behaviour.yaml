description: How things move, before anything is known of what is usual. `anomaly` and `learn` share it.
inputs: [image]
nodes:
  flow:       {use: motion.flow, from: image}
  movers:     {use: motion.movers, from: flow}
  agitation:  {use: motion.agitation, from: flow}
  view:       {use: model.view, from: image}
  survey:     {use: model.survey, from: {movers: movers, agitation: agitation, view: view}}
  foreground: {use: parts/foreground, from: image}
  blobs:      {use: detect.blobs, from: foreground}
  people:     {use: detect.pedestrians, from: blobs, keep_others: true}
  tracks:     {use: track.kalman, from: people}
  routes:     {use: route.spline, from: tracks}
  sample:     {use: route.sample, from: routes}
output: survey
