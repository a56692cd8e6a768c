description: Track everyone in view.
params:
  method: kalman      # or a tracker that follows pixels: stc, particles, mean_shift, correlation
  detector: null      # an .onnx file, a model folder or a name on Hugging Face
  detections: null    # a MOTChallenge det.txt, to use in place of the foreground
  foreground: null    # a background method
  relink: true        # after the kalman tracker, undo identity swaps and bridge gaps
  overlay: false      # also write the video with boxes, ids and trails
  watch: null
  ignore: null
  zones: null
  rules: null         # those of the site file
nodes:
  # A detector's boxes are steady enough for ten frames a second. The table fills in the rest.
  video:
    use: source.video
    size: 384
    rate: 10 if ${detector}
    exact: false if ${detector}
    skip_still: true if ${detector}
  color: {use: image.color, from: video}

  foreground:
    use: parts/foreground
    when: not ${detections}
    from: color
    method: ${foreground}
    adaptive.look_ahead: 60
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  silhouettes: {use: detect.silhouettes, from: {mask: foreground, image: color}}
  sizes:       {use: detect.sizes, from: silhouettes}
  people:      {use: detect.people, from: {silhouettes: silhouettes, size: sizes, found: objects.zoned}}
  blobs:       {use: detect.blobs, from: foreground}

  given:     {use: detect.file, from: video, path: "${detections}", when: "${detections}"}
  zoned:     {use: detect.zones, from: given, watch: "${watch}", ignore: "${ignore}", file: "${zones}"}
  strong:    {use: detect.suppress, from: zoned}
  described: {use: detect.appearance, from: {detections: strong, image: color}}

  objects:
    use: parts/objects
    from: {frame: video, mask: foreground, blobs: people, color: color, given: described}
    detector: ${detector}
    found.min_score: 0.15    # weak tracks are dropped afterwards
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}

  kalman:   {use: track.kalman, from: objects, confirm: 0, when: "${method} == kalman"}
  relinked: {use: track.relink, from: kalman, when: "${relink}"}
  followed: {use: "follow.${method}", from: {frame: video, detections: strong or objects.zoned or blobs}, when: "${method} != kalman"}

  # The foreground shows only those who came in, so what never moves in it is a trick of the light.
  moving:  {use: track.census, from: relinked or kalman or followed, min_travel: 0.5, when: "not ${detections}"}
  census:  {use: track.census, from: relinked or kalman or followed, when: "${detections}"}
  tracks:  {use: track.classes, from: {tracks: relinked or kalman or followed, census: moving or census}}
  summary: {use: track.summary, from: {tracks: tracks, crops: objects.crops}}
  table:   {use: sink.tracks, from: tracks, fill: "true if ${detector}"}
  overlay: {use: sink.overlay, from: {tracks: tracks}, when: "${overlay}"}
  asked:
    use: parts/questions
    from: {tracks: summary.tracks, ended: summary.ended}
    rules: ${rules}
    detector: ${detector}
  review:  {use: parts/review, from: {events: asked, tracks: tracks}, when: "${rules}"}
