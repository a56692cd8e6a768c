description: Follow one target by Mean Shift on Harris corners, found again by feature matching.
params:
  box: ""             # x,y,w,h in the first frame, in pixels from 0
  features: sift      # or surf, which needs watchgraph[surf]
  overlay: false      # also write the video with the box and its trail
nodes:
  video:   {use: source.video}
  target:  {use: follow.mean_shift, from: {frame: video}, box: "${box}", corners: true, features: "${features}", min_likeness: 0.8}
  table:   {use: sink.tracks, from: target}
  overlay: {use: sink.overlay, from: {tracks: target}, when: "${overlay}"}
