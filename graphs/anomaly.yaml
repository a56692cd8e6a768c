description: Find abnormal behaviour - fights, panic, running, falls and unusual routes.
params:
  model: null
  detector: null
  clips: true
  sensitivity: 1.0
  watch: null
  ignore: null
  zones: null
  rules: null
  shapes: null
nodes:
  video:     {use: source.video, size: 320, min_height: 180, rate: 9, exact: false, skip_still: true}
  gray:      {use: image.gray, from: video}
  seen:
    use: parts/behaviour
    from: {image: gray, frame: video}
    detector: ${detector}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  baseline:  {use: model.baseline, from: {survey: seen.survey, routes: seen.sample}}
  normal:
    use: model.usual
    from: {survey: seen.survey, routes: seen.sample, baseline: baseline}
    model: ${model}
  speed:
    use: score.speed
    from: {movers: seen.movers, tracks: seen.summary.tracks, found: seen.objects.zoned, usual: normal.usual}
  agitation:
    use: score.agitation
    from: {agitation: seen.agitation, found: seen.objects.zoned, usual: normal.usual}
  fall:      {use: score.fall, from: {tracks: seen.summary.tracks, flow: seen.zoned}, when: "${detector}"}
  crowd:     {use: score.crowd, from: {movers: seen.movers, usual: normal.usual}}
  direction: {use: score.direction, from: {movers: seen.movers, usual: normal.usual}}
  route:     {use: score.route, from: {tracks: seen.summary.tracks, routes: seen.routes, dictionary: normal.routes}}
  fused:
    use: score.any
    from: {terms: [speed, agitation, crowd, direction, fall], tracks: seen.summary.tracks}
    prefer: [crowd, agitation, fall]
    joining: [route]
  events:    {use: events.threshold, from: fused, sensitivity: "${sensitivity}"}
  # A route is known only many seconds later, so it has a threshold of its own and holds up no alert.
  late:      {use: score.any, from: {terms: [route]}}
  strays:    {use: events.threshold, from: late, sensitivity: "${sensitivity}"}
  asked:
    use: parts/questions
    from: {tracks: seen.summary.tracks, ended: seen.summary.ended}
    rules: ${rules}
    detector: ${detector}
  merged:    {use: events.merge, from: {events: [events, seen.tamper, asked], joining: strays}}
  scored:    {use: score.any, from: {terms: [route], fused: fused}}
  specks:    {use: detect.blobs, from: {mask: seen.foreground, image: gray}, min_area: 0.00002}
  moving:    {use: events.motion, from: specks}
  table:     {use: sink.tracks, from: seen.summary.tracks}
  review:
    use: parts/review
    from: {events: merged, scores: scored, tracks: seen.summary.tracks, movement: moving}
    clips: ${clips}
    shapes: ${shapes}
