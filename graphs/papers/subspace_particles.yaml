description: Follow one target by salient colour subspaces, with particle screening.
params:
  box: ""             # x,y,w,h in the first frame, in pixels from 0
  overlay: false      # also write the video with the box and its trail
nodes:
  video:   {use: source.video}
  target:  {use: follow.particles, from: {frame: video}, box: "${box}", particles: 100, salient: true, screening: true}
  table:   {use: sink.tracks, from: target}
  overlay: {use: sink.overlay, from: {tracks: target}, when: "${overlay}"}
