description: Track what an ONNX detector finds.
params: {weights: null, side: 640}
nodes:
  video:     {use: source.video, size: "${side}"}
  color:     {use: image.color, from: video}
  found:     {use: "./detector.py:OnnxDetector", from: color, weights: "${weights}", side: "${side}"}
  described: {use: detect.appearance, from: {detections: found, image: color}}
  kalman:    {use: track.kalman, from: described, confirm: 0}
  relinked:  {use: track.relink, from: kalman}
  census:    {use: track.census, from: relinked}
  tracks:    {use: track.classes, from: {tracks: relinked, census: census}}
  table:     {use: sink.tracks, from: tracks}
