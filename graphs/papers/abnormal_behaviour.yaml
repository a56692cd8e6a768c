description: Fights and robberies by weighted sparse reconstruction of trajectories and histogram entropy.
params: {model: null, clips: true, sensitivity: 1.0}
nodes:
  video:      {use: source.video, size: 320, rate: 12.5}
  gray:       {use: image.gray, from: video}
  foreground: {use: background.mean, from: gray, seconds: 2}
  cleaned:    {use: mask.morphology, from: foreground.mask, gap: 0.03}
  blobs:      {use: detect.blobs, from: cleaned, min_area: 0.001}
  # One upright box makes its track a pedestrian's for good: people who fight or run are seldom upright.
  people:     {use: detect.pedestrians, from: blobs, min_aspect: 1.5, keep_others: true}
  followed:   {use: follow.stc, from: {frame: video, detections: people}}
  census:     {use: track.census, from: followed}
  tracks:     {use: track.classes, from: {tracks: followed, census: census}}
  flow:       {use: motion.flow, from: gray}

  routes:     {use: route.spline, from: tracks, pedestrians_only: true}
  sample:     {use: route.sample, from: routes}
  view:       {use: model.view, from: gray}
  survey:     {use: model.survey, from: {view: view}}
  dictionary: {use: model.baseline, from: {survey: survey, routes: sample}}
  learned:    {use: model.usual, from: {survey: survey, routes: sample, baseline: dictionary}, model: "${model}"}
  residual:
    use: route.residual
    from: {tracks: tracks, routes: routes, dictionary: learned.routes}
    eta: 0.03
  fallback:   {use: route.note, from: learned.routes}
  sectors:    {use: route.sectors, from: residual}

  fused:      {use: score.paper_fusion, from: {tracks: sectors, flow: flow}, residual_weight: 0.35}
  named:      {use: score.paper_kind, from: {score: fused, tracks: tracks}}
  events:     {use: events.threshold, from: named, sensitivity: "${sensitivity}"}
  table:      {use: sink.tracks, from: tracks}
  review:     {use: parts/review, from: {events: events, scores: named, tracks: tracks}, clips: "${clips}"}
